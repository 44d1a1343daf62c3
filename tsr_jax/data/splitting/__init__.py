"""Train, validation and test splits: reading them, and holding data out without leakage."""
