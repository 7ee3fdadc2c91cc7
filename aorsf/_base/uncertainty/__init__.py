"""How far a prediction could move with other training rows, and a new outcome from it."""
