"""ONNX as lus nodes: a file's bytes enter, and a `Model` leaves, with the graph's own structure.

Start with `reader.py`. `graph.py` walks the nodes, and `ops/` has a rule for each op, written with
`lusc.arrays`. A rule only translates: cheaper forms are the work of `lusc.transforms`.
"""
