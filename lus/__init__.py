"""The lus dialect: ops, clock attributes, composites, parsing and diagnostics."""
