"""Scores the chain from scan to alarms against labels."""
