"""Where a failure most likely lies."""
