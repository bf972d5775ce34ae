"""Lookup and grouping by key."""
