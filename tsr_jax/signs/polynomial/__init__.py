"""The classifier of Hillebrand et al. It is solved at once, without the training loop."""
