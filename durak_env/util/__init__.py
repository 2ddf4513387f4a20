"""Files, archives, text, checks, weights, seeds, locks and memory."""
