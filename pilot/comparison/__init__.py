"""Sets two points of history side by side: what the record says of them, and what their checks do."""
