"""A small NumPy whose arrays may be known only at run time.

An operation on known arrays is computed at once, and any other appends ops to a block. So one
rule for each ONNX op both folds constants and shapes, and builds the node.
"""
