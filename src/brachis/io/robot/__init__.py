"""A robot's files: URDF, xacro, SRDF and limits."""
