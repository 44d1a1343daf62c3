"""Scores a detector on labelled scenes."""
