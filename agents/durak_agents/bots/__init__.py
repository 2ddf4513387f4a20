"""Fixed strategies."""
