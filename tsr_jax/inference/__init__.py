"""What using any trained model takes: its file, batching, and open-set scores."""
