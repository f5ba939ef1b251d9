"""Copies that go a word at a time."""

import lusc
from tests.lusc.codegen.kernels.quantized_layers import Layers, tensor


def test_runs_of_any_length_and_alignment_are_joined():
    layers = Layers()
    for element, lengths in ("i8", (3, 4, 7, 64, 77)), ("i16", (1, 2, 5, 35)):
        parts = ", ".join(f"%{layers.input([3, n], element)}" for n in lengths)
        types = ", ".join(tensor([3, n], element) for n in lengths)
        result = tensor([3, sum(lengths)], element)
        layers.outputs[layers.op(f"tensor.concat dim(1) {parts} : ({types}) -> {result}")] = result
    assert "lus_put_word(to" in lusc.loads(layers.text).compile(target="cortex-m4").source
    layers.check("cortex-m4", flags=["-O2"])
