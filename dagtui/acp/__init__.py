"""The front end for editors: the Agent Client Protocol, served by `dagtui acp`."""
