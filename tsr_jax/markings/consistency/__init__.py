"""Checks the succession of segments against a country's rules."""
