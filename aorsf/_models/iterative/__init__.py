"""Iterative random forests."""
