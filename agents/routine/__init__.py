"""Steps that need no model and no human."""
