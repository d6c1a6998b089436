"""The transport that goes through litellm. No other package imports litellm."""
