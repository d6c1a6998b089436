"""The agent loop. It takes messages, tools and a model, and knows nothing of steps."""
