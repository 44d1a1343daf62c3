"""Trains a detector: crops, copy-paste, target assignment and hard-negative mining."""
