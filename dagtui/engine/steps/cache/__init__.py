"""Reusing the result that a step gave in an earlier run, while nothing that it rests on has changed."""
