"""Affine functions."""
