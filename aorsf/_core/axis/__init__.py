"""Exact splits on one column."""
