"""Obstacles, and distances between them and a robot."""
