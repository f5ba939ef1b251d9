"""StableHLO as lus nodes."""
