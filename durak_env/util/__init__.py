"""Files, checks, seeds, locks and memory."""
