"""The cost of moving: velocities, Fermat components, and the cost field over them."""
