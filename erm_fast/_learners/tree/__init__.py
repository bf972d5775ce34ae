"""The best tree of at most two levels."""
