"""From rows to labelled predictions."""
