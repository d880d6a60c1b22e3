"""Starts jobs, and runs their steps."""
