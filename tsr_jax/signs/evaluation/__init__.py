"""Scores a classifier on labelled crops."""
