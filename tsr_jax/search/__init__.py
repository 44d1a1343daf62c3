"""Bayesian optimisation of any costly, noisy function of a few numbers."""
