"""Reads what callers pass: converts it without loss, or refuses and says why."""
