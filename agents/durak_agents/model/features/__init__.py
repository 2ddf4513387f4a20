"""A view as the built-in network reads it. A released version never changes; add another."""

from durak_agents.model.features import v1, v2

FEATURES = {1: v1.FEATURES, 2: v2.FEATURES}
