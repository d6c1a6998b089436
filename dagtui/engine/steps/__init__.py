"""Running the steps of a round: their order, their kinds and their limits."""
