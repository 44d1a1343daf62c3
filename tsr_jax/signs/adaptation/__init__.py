"""Self-training on a new country's unlabelled crops, after Hillebrand et al."""
