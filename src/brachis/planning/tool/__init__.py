"""Following a `ToolPath`."""
