"""Runs a detector: frames, boxes, names, tracks."""
