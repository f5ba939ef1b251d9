"""The array vocabulary of every importer and front end: a small NumPy that builds lus IR.

A `Tensor` is either known or a value of run time. An operation on known tensors is computed at
once, and any other appends ops to a block. So one rule both works out shapes and builds a node.

    emitter = Emitter()                               # tensor.py
    x = emitter.input("x", (4, 3), FLOAT)             # or emitter.wrap(value, dtype)
    y = add(matmul(x, constant(weights)), 1)          # broadcasts, and 1 takes the type of x
    result = emitter.value(y)                         # an SSA value in emitter.block

Start with `tensor.py`, and import each function from its module:

    dtypes        NumPy's types, unsigned ones too, and the lus types that carry them
    arithmetic    elementwise operations, comparisons and casts
    layout        reshape, transpose, slice, concatenate, pad
    indexing      gather and scatter
    algebra       reductions, `matmul` and `einsum`
    statistics    norms and moments that neither cancel nor overflow
    spectra       the real Fourier transform
    loops         scans, branches and while loops
    computing     `emit` and `composite`, from which the others are made

What cannot be done raises a `Refusal` (refusals.py), to which the caller adds the place.
"""
