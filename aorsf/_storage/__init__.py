"""Saved models: one file of plain arrays and JSON, checked before a kernel sees any of it."""
