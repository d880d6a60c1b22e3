"""What a command may reach, and how that is enforced."""
