"""One adapter for each API, and where its requests go."""
