"""Read an R formula, and compute its terms."""
