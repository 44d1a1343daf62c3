"""Finds the paint in a scan, with a U-Net."""
