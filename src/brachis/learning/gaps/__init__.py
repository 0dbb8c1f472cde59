"""Filling the gaps in a take."""
