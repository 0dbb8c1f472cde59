"""What an eased line misses, by Gaussian-process regression on stretches of the recordings."""
