"""Our changes to how Textual reads from and writes to the terminal."""
