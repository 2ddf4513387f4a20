"""The version, progress bars, folders, and importing users' code."""
