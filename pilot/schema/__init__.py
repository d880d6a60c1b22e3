"""The typed data that Pilot stores and reports."""
