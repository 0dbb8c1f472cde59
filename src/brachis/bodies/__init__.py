"""What a pose means: markers, skeletons and robots."""
