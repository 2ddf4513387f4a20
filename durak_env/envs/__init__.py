"""The standard interfaces: PettingZoo, Gymnasium and BatchEnv."""
