"""Steps in which the human decides."""
