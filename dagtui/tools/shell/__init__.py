"""The tools that run shell commands, and the command steps of a plan file."""
