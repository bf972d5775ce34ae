"""The search for the best cut on a column."""
