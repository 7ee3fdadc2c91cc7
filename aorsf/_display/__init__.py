"""How results look: HTML tables, and the style of plots."""
