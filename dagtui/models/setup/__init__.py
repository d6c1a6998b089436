"""From settings to endpoints: finding a model, its key, its address and what its server can do."""
