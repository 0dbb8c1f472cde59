"""Least-cost paths through a low-dimensional cost field."""
