"""What a project's code holds and which of it matters to a request, worked out without a model."""
