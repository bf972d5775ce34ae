"""The cut that best separates a numeric or a survival outcome."""
