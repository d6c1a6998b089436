"""The tools that MCP servers provide."""
