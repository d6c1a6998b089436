"""The round loop: commands in, events out."""
