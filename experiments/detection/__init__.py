"""Detectors on GTSDB or TT100K."""
