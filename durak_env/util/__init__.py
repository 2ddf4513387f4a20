"""Files, archives, checks, seeds, locks and memory."""
