"""The kinds of obstacle, which robots' links are made of too."""

from brachis.bodies.shapes import Box, Capsule, Cylinder, Mesh, Plane, PointCloud, Shape, Sphere

__all__ = ["Box", "Capsule", "Cylinder", "Mesh", "Plane", "PointCloud", "Shape", "Sphere"]
