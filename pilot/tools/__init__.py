"""The tools that agents share."""
