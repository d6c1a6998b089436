"""Pictures of a graph. Pure: no I/O and no Textual."""
