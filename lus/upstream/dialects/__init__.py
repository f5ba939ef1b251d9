"""A table of ops for each upstream dialect, as MLIR 22 defines them."""
