"""Which rows are scored, and by which trees."""
