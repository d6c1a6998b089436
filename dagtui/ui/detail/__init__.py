"""One step, whole: what it was given, what it did and how it ended."""
