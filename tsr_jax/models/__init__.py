"""Flax modules and heads: no files, no labels, no loop."""
