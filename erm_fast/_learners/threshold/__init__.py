"""One cut on a score."""
