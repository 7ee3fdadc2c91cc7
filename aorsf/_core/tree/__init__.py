"""The one tree format, grower and traversal."""
