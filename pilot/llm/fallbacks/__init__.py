"""Makes up for what an endpoint lacks or gets wrong."""
