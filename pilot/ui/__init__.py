"""Pilot in a browser. The page is drawn from the record, and acts through the same API as the terminal."""
