"""Getting a request answered: choosing a deployment, noticing a stall, and trying again."""
