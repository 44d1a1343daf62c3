"""Pure functions on one image with values in [0, 1]. Random ones take the key first."""
