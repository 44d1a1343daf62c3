"""Faster convolution and pooling for CPUs. `ops` chooses them, unless `Mode` forbids it."""
