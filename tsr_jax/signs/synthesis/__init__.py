"""Turns drawings into samples that look like photos, on the device."""
