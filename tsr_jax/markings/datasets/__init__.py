"""Labelled scans, from files or the simulator."""
