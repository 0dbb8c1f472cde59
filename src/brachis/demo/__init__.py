"""The two demonstrations. Each has a `run` that returns a figure, its facts and their story."""
