"""Examples that run in Chromium."""
