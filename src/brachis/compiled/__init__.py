"""How hot loops are compiled: decorators, vector lanes and calls back into Python."""
