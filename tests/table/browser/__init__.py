"""A package, so that its tests can share one browser and close it after the last."""
