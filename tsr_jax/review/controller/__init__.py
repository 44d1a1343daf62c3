"""The HTTP API, which turns the page's requests into calls of the model."""
