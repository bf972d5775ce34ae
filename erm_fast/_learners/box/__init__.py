"""Boxes with sides parallel to the axes."""
