"""Jinja templates, one folder per role."""
