"""Trees of joints: frames, Jacobians and rotations."""
