"""The two main screens: a live conversation, and a replay."""
