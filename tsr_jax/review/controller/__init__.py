"""Turns the requests of the page into calls of the model."""
