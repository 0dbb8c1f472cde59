"""A list of moves, as one verified trajectory."""
