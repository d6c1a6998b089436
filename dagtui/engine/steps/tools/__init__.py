"""The engine's own tools, which act on the run and not on the workspace."""
