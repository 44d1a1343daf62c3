"""Faster convolution and pooling for CPUs. `ops` chooses them, unless `Mode.cpu_path` is off."""
