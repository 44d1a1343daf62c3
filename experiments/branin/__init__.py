"""The search on Branin's function, beside random search and Optuna."""
