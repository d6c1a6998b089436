"""Talking to models. The engine uses `protocol`, and `client` is its implementation."""
