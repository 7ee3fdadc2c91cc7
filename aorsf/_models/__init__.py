"""The models: their settings, fitting and prediction."""
