"""The front end for editors, over the Agent Client Protocol. The async SDK goes no further than this package."""
