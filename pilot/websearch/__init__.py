"""Looks an error up on the web, giving away nothing private and reaching nothing private."""
