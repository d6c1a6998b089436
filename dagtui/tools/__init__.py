"""What a step can do to the world, and what it must ask before doing."""
