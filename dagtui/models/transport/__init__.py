"""Sending one request to a provider. The shapes and the wording of providers stay in this package."""
