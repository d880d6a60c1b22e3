"""Takes an old decision differently, and carries all the work since to a new line of history."""
