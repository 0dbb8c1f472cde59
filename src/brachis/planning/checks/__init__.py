"""Judging any trajectory, by the checks that the planner's own have passed."""
