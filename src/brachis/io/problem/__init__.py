"""Problem files: the arguments of `plan`, as YAML or JSON."""
