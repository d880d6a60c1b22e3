"""Language models: one interface over every provider."""
