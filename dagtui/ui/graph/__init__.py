"""The live graph: one widget that draws a round and takes the keys for its steps."""
