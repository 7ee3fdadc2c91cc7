"""What all models share: their state, outcomes, growing and predicting."""
