"""What was said before a run began, and the summaries that keep it short."""
