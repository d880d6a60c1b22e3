"""What a step may do. Every effect goes through here and is journalled, so that none happens twice."""
