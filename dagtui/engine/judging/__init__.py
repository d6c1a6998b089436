"""Judging a round, and writing the answer."""
