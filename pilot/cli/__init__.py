"""The command line: it parses, asks and shows."""
