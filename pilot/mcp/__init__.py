"""MCP servers, through the official SDK. The SDK and all that is async load only when a server starts."""
