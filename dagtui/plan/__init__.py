"""Steps and plans: reading, validating and merging them."""
