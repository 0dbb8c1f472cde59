"""Motion capture and biomechanics files."""
