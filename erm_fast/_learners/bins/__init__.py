"""Bins for scorecards: the step function of least log loss, under a shape."""
