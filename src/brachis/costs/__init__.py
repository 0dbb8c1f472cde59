"""What a motion should avoid."""
