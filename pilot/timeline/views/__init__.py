"""What the record shows, for any front end to draw."""
