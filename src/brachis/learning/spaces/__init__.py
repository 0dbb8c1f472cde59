"""Poses as the points that a model learns from, and points as poses again."""
