"""Shapley values: the game, its solution, and the result."""
