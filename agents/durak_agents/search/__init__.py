"""Agents that look ahead, and the solver of endgames."""
