"""What a front end holds: a conversation that takes commands and gives events."""
