"""ONNX as lus nodes."""
