"""The Compare page: two branches side by side, with their checks run and their apps running."""
