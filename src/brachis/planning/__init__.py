"""From two poses to a verified plan."""
