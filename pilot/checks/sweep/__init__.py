"""Visits every page of an app that can be reached, and finds what is wrong with it, without a model."""
