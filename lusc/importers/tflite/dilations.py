"""Makes one dilated convolution of a plain one between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND.

That is how TensorFlow writes dilation. Taken op by op, it moves all data twice, and a stream would
wait for a whole block of positions before it computes the first.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lusc.importers.tflite.ops.geometry import VALID
from lusc.importers.tflite.records import GraphRecord, OpOptions, OpRecord, TensorRecord

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")
_STEPS = ("stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor")
_LONGEST_CHAIN = 5


def with_dilations(graph: GraphRecord) -> GraphRecord:
    """Leaves the two outer ops only their padding and cropping, with blocks of 1."""
    readers: dict[TensorRecord | None, list[OpRecord]] = defaultdict(list)
    for op in graph.ops:
        for record in op.inputs:
            readers[record].append(op)
    changed: dict[OpRecord, OpRecord] = {}
    for op in (op for op in graph.ops if op.name == "SPACE_TO_BATCH_ND"):
        chain = [op]
        while len(chain) < _LONGEST_CHAIN and chain[-1].name != "BATCH_TO_SPACE_ND":
            results = chain[-1].outputs
            if len(results) != 1 or results[0] in graph.outputs or len(readers[results[0]]) != 1:
                break
            chain += readers[results[0]]
        changed.update(zip(chain, _dilated(chain), strict=False))
    return replace(graph, ops=[changed.get(op, op) for op in graph.ops])


def _dilated(chain: Sequence[OpRecord]) -> list[OpRecord]:
    """Returns what stands for each op of a chain, or nothing if that is no dilation."""
    first, last = chain[0], chain[-1]
    sides = _block_of(first)
    if last.name != "BATCH_TO_SPACE_ND" or not sides or sides != _block_of(last):
        return []
    conv = chain[len(chain) // 2]
    links = [op.outputs[0] for op in chain[:-1]]
    if not _is_plain(conv) or links != [op.inputs[0] for op in chain[1:]]:
        return []
    ops = list(chain)
    if len(sides) == 1 and len(chain) == _LONGEST_CHAIN and (axis := _added_axis(chain)):
        sides.insert(axis - 1, 1)
        ops[1] = replace(ops[1], name="EXPAND_DIMS", inputs=[links[0], _integers([axis])])
        options = OpOptions(squeeze_dims=[axis])
        ops[3] = replace(ops[3], name="SQUEEZE", inputs=[links[2]], options=options)
    elif len(sides) != 2 or len(chain) != 3:
        return []
    options = OpOptions(conv.options, dilation_h_factor=sides[0], dilation_w_factor=sides[1])
    ops[len(ops) // 2] = replace(conv, options=options)
    for n in (0, -1):
        x, _, widths = ops[n].inputs
        ops[n] = replace(ops[n], inputs=[x, _integers([1] * len(_block_of(last))), widths])
    # The shapes that the file declares in between no longer hold.
    unsized = {x: replace(x, open_axes=frozenset(range(len(x.shape)))) for x in links}
    return [
        replace(
            op,
            inputs=[x and unsized.get(x, x) for x in op.inputs],
            outputs=[unsized.get(x, x) for x in op.outputs],
        )
        for op in ops
    ]


def _block_of(op: OpRecord) -> list[int]:
    block = op.inputs[1] if len(op.inputs) == 3 else None
    if block is None or block.type != "int32" or block.encoding or len(block.data) not in (4, 8):
        return []
    sides = np.frombuffer(block.data, "<i4").tolist()
    return sides if min(sides) > 0 and block.shape == (len(sides),) else []


def _is_plain(op: OpRecord) -> bool:
    """Whether it is a convolution with no steps or padding. A hybrid one scales batch by batch."""
    x, kernel, *_ = *op.inputs, None, None
    if op.name not in _CONVOLUTIONS or x is None or kernel is None:
        return False
    is_hybrid = "float" in x.type and "int" in kernel.type
    has_steps = any(op.options[name] != 1 for name in _STEPS)
    return op.options["padding"] == VALID and not has_steps and not is_hybrid


def _added_axis(chain: Sequence[OpRecord]) -> int | None:
    """Finds the axis of size 1 that makes an image of a sequence, just for the convolution."""
    rows, image, result, back = (op.outputs[0].shape for op in chain[:-1])
    if chain[1].name not in _RESHAPES or chain[3].name not in _RESHAPES:
        return None
    pairs = (rows, image), (back, result)
    axes = [n for n in (1, 2) if all(full == (*flat[:n], 1, *flat[n:]) for flat, full in pairs)]
    return axes[0] if len(axes) == 1 else None


def _integers(numbers: Sequence[int]) -> TensorRecord:
    """Makes a constant that has no name and no scale."""
    data = memoryview(np.array(numbers, "<i4").tobytes())
    none = np.zeros(0)
    return TensorRecord("", "int32", (len(numbers),), frozenset(), none, none, 0, data, False, None)
