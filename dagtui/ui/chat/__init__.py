"""The chat: what a run's events read as, and the pane that shows it."""
