"""The GTSRB study of Kim, Park and Lee (2023), section 4.2."""
