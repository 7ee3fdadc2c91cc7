"""Boosting's rounds, losses and histograms."""
