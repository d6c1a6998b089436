"""What models are told of the conversation and of the work done so far."""
