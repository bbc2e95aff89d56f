"""The team server: the HTTP API, remote MCP and the console."""
