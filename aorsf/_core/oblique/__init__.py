"""Splits on a linear combination."""
