"""The studies of road markings (Heinkelé et al., 2023)."""
