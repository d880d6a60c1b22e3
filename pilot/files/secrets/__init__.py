"""Keeps secrets out of what is sent, logged and committed."""
