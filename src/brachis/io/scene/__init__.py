"""Obstacles, from MoveIt's files and from sensors."""
