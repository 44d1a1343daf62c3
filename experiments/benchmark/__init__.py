"""The speed of a training step, beside the same step in PyTorch."""
