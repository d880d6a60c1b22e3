"""The project's own linters and type checkers, which count for new findings only."""
