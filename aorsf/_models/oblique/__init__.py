"""Oblique random forests."""
