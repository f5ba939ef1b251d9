"""Works out how much of each sort is read. lus has no sort, so no pass could tell it later."""

from collections.abc import Sequence

from lusc.importers.stablehlo.source import HloBlock, HloOp, HloProgram, HloValue

Extents = dict[HloValue, list[int]]
"""How far from the start a value is read, along each of its axes."""


def sorted_counts(program: HloProgram, callers_first: Sequence[str]) -> dict[HloOp, int]:
    """Returns how many elements each sort must give: fewer, if its results are only sliced."""
    extents: Extents = {}
    _read_whole(extents, program.main.returned)
    counts: dict[HloOp, int] = {}
    for block in (program.main, *(program.functions[name] for name in callers_first)):
        _note_reads(program, block, extents)
        for op in block.walk():
            if op.name == "sort":
                axis = op.attributes.get("dimension", -1)
                counts[op] = max([1, *(extents[x][axis] for x in op.results if x in extents)])
    return counts


def _note_reads(program: HloProgram, block: HloBlock, extents: Extents) -> None:
    for op in block.walk():
        if op.name == "slice":
            _read(extents, op.operands[0], op["limit_indices"])
        else:
            _read_whole(extents, op.operands)
        for region in op.regions:
            _read_whole(extents, region.returned)
    for op in block.walk():
        if op.callee is None:
            continue
        returned = program.functions[op.callee].returned
        if op.name == "composite":
            _read_whole(extents, returned)
        for result, value in zip(op.results, returned, strict=True):
            if result in extents:
                _read(extents, value, extents[result])


def _read_whole(extents: Extents, values: Sequence[HloValue]) -> None:
    for value in values:
        _read(extents, value, value.type.shape)


def _read(extents: Extents, value: HloValue, ends: Sequence[int]) -> None:
    extents[value] = list(map(max, ends, extents.get(value, ends)))
