"""Agents that look ahead.

Their play is promised never to change, so neither may what any module here computes: not even the
order in which the solver tries moves. A better search is a new version.
"""
