"""Road markings, from the scans of a retroreflectometer (Heinkelé et al., 2023)."""
