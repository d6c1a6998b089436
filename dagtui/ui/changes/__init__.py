"""The screen of the changes that a run made to files."""
