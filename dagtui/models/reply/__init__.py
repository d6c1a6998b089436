"""Turning a stream of events into a message, whatever habits the model has."""
