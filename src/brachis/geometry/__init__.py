"""Shapes, and the spheres that cover them."""
