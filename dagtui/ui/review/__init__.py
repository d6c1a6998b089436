"""Changing a plan, or one of its steps, from the keyboard."""
