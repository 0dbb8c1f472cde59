"""Whole-body motions of a robot that stands on its own feet."""
