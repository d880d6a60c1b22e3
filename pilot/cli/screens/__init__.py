"""How things are drawn in a terminal."""
