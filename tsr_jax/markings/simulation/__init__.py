"""Simulated scans, with their masks, types and faults."""
