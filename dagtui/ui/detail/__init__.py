"""The step detail screen: what a step was given, what it did and how it ended."""
