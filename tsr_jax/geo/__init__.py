"""Tracks, geodesy, GIS files and the map, for signs and markings alike."""
