"""Other programs: commands, their sandbox, and git."""
