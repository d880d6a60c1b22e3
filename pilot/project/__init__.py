"""A folder that Pilot works in: its files, its record and its settings."""
