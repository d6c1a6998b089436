"""Speed and memory, as ratios to a reference that is measured in the same run."""
