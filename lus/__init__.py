"""The lus dialect: text enters, and leaves as verified IR or as diagnostics.

Each part imports only from those after it: `text` and `weights` (reading files), `analysis`,
`ops`, `composites`, `builder`, `arrays` (NumPy), `upstream` (MLIR's own ops), `base` and
`diagnostics`. Start with `ops`.
"""
