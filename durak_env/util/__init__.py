"""Files, checks and seeds."""
