"""Interpretation of fitted models."""
