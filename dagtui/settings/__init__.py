"""What the user has set, and where it is kept."""
