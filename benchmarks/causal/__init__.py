"""Causal forests: accuracy and speed beside grf, and the coverage of their intervals."""
