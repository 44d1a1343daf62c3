"""The rows that `detect` gives, and the folders that it and `harvest` write."""
