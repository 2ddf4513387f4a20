"""The rules of the game, compiled. Kernels check no bounds: callers validate first."""
