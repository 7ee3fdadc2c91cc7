"""Random forests with axis splits."""
