"""What is being reviewed, and all that can be done to it."""
