"""The record: one SQLite file that holds a whole build."""
