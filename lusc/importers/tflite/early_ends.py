"""Rewrites a model whose runs can end early, so that an `IF` holds what would be skipped.

A `CIRCULAR_BUFFER` with a period and no flag ends the run in all but the last cycle of each
period. An output that such a run does not reach keeps its value, in a resource variable.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lusc.arrays.refusals import Malformed
from lusc.importers.tflite.ops.buffers import period_of
from lusc.importers.tflite.records import GraphRecord, OpOptions, OpRecord, TensorRecord


def without_early_ends(graphs: Sequence[GraphRecord]) -> Sequence[GraphRecord]:
    main = graphs[0]
    segments: list[list[OpRecord]] = [[]]
    for op in main.ops:
        segments[-1].append(op)
        if _ends_early(op):
            segments.append([])
    if len(segments) == 1:
        return graphs

    held: dict[TensorRecord, TensorRecord] = {}
    reads: list[OpRecord] = []
    ends = [segment[-1] for segment in segments[:-1]]
    for segment in segments[1:]:
        for output in [x for op in segment for x in op.outputs if x in main.outputs]:
            held[output] = replace(output, is_variable=False)
            handle = _handle(len(held))
            segment += [handle, _op("ASSIGN_VARIABLE", [*handle.outputs, output], [])]
            reads += [handle, _op("READ_VARIABLE", handle.outputs, [held[output]])]

    subgraphs = list(graphs[1:])
    ops = segments[-1]
    for segment, end in reversed(list(zip(segments, ends, strict=False))):
        is_ready = _scalar("is_ready", "bool")
        inputs = _free_inputs(ops)
        subgraphs += [GraphRecord(inputs, [], ops), GraphRecord(inputs, [], [])]
        sides = {"then_subgraph_index": len(subgraphs) - 1, "else_subgraph_index": len(subgraphs)}
        flagged = replace(end, outputs=[*end.outputs, is_ready])
        ops = [flagged if op is end else op for op in segment]
        ops.append(_op("IF", [is_ready, *inputs], [], **sides))
    outputs = [held.get(output, output) for output in main.outputs]
    return [GraphRecord(main.inputs, outputs, [*ops, *reads]), *subgraphs]


def _ends_early(op: OpRecord) -> bool:
    try:
        return op.name == "CIRCULAR_BUFFER" and len(op.outputs) == 1 and period_of(op) > 1
    except Malformed:  # Its rule will say so, with the place.
        return False


def _free_inputs(ops: Sequence[OpRecord]) -> list[TensorRecord]:
    """Lists what some ops read that neither they nor the file provide."""
    made = {x for op in ops for x in op.outputs}
    read = dict.fromkeys(x for op in ops for x in op.inputs if x and x not in made)
    return [x for x in read if not len(x.data) and not x.is_variable]


def _handle(number: int) -> OpRecord:
    """Names a variable by a number, as no file can."""
    return _op("VAR_HANDLE", [], [_scalar("held", "resource")], shared_name=number)


def _op(
    name: str, inputs: Sequence[TensorRecord], outputs: Sequence[TensorRecord], **options: int
) -> OpRecord:
    return OpRecord(name, inputs, outputs, OpOptions(options), b"")


def _scalar(name: str, type: str) -> TensorRecord:
    nothing = np.zeros(0)
    return TensorRecord(
        name, type, (), frozenset(), nothing, nothing, 0, memoryview(b""), False, None
    )
