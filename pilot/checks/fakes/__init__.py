"""Randomness and the time, fixed from outside the app."""
