"""Scans: their files, their positions, and the even rows that the rest works on."""
