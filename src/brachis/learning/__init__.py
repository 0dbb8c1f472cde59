"""From recordings to a model of motion."""
