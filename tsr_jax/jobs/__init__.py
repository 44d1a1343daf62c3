"""The recipes by name, and training and evaluation for any kind of model."""
