"""Figures and the 3-D page."""
