"""The prompt lab: sends one conversation several times and compares the replies. It never writes to a record."""
