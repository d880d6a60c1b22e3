"""Pilot builds an app from a description, one reviewed and checked task at a time."""
