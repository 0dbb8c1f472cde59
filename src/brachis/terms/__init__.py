"""What a motion must obey."""
