"""Finds and names signs in road scenes and video."""
