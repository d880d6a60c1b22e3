"""`pilot pr`: a git branch of the work that stands, and its description."""
