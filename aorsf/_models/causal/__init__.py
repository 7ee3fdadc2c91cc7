"""Oblique causal forests."""
