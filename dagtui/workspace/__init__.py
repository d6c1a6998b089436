"""The folder that a step works in: its files, its commands, and the record of what changed."""
