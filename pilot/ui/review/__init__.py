"""The change that is up for review, and the running app beside it."""
