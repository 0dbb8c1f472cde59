"""Plans for a skeleton that has a model: its own terms, journeys, and where to cut clips."""
