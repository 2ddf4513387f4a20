"""Looking at play: style, hints, data sets and plots."""
