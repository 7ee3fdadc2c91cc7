"""Read and check a user's columns."""
