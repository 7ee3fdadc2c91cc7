"""Every metric, once. It knows outcomes and predictions, and no model."""
