"""Speed, beside PyTorch and Albumentations."""
