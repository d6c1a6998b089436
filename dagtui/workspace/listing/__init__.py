"""Listing and searching a folder, with ripgrep or with our own walker."""
