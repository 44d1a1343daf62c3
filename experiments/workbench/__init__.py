"""What the workbench gains, and how quickly it answers."""
