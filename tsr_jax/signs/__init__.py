"""Traffic sign classification."""
