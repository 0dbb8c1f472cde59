"""What must hold of a character: its floor, its footholds, its joints, and its way."""
