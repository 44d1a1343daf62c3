"""The workbench. `model` holds the state, `view` is the page, and `controller` joins them."""
