"""How each role works with a model that is too small for tools, plans or reviews."""
