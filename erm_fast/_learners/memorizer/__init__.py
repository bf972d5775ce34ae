"""All functions."""
