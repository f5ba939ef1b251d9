"""TensorFlow Lite: the bytes of a `.tflite` file enter, and a `Model` leaves.

Integer ops compute the same bits as tflite-micro's kernels, and float and hybrid ones follow
LiteRT's. Start with `reader.py`. To add an op, read `registry.py`, and write a rule in `ops/`.
"""
