"""Retroreflectance and luminance of the paint."""
