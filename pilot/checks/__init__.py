"""Checks: what it means for an app to work, and how that is measured."""
