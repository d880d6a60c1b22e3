"""Recognises destructive commands from their text."""
