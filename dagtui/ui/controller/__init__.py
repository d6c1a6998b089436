"""The link between the main screen and the session."""
