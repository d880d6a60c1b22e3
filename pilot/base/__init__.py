"""What every layer uses: stored values, text, errors, paths and templates."""
