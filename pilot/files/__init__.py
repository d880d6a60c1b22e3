"""Project files: reading, editing, comparing and writing them without losing a byte."""
