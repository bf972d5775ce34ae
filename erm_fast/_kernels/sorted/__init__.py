"""Kernels on a sample that is already in order."""
