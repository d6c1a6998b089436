"""Making the plan of a round, and holding it for review."""
