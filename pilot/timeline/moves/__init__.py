"""Rewind, undo and switch."""
