"""Matches, statistics, leagues and plots."""
