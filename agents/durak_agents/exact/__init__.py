"""Exact answers: the endgame solver."""
