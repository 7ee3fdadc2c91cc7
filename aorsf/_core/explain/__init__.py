"""Dependence, importance and paths."""
