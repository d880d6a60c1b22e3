"""The scripted model, what it says, and a driver for the command line."""
