"""The folders that `detect` and `harvest` write."""
