"""History: looking at it and moving through it."""
