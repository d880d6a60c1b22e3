"""What a check came to, as evidence."""
