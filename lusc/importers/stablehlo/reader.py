"""The StableHLO front end: parse with jaxlib, survey, translate."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lus.diagnostics import Error
from lusc.importers.model import Declared, Model, Request
from lusc.importers.pinning import pin_inputs
from lusc.importers.stablehlo.isolated import parse_isolated
from lusc.importers.stablehlo.source import DYNAMIC, HloOp, HloProgram, HloValue, Type
from lusc.importers.stablehlo.survey import is_usual_call, survey
from lusc.importers.stablehlo.translate import translate
from lusc.importers.stablehlo.types import ELEMENTS, own_dtype

Parse = Callable[[bytes, str, Mapping[str, Sequence[int]]], HloProgram]


def read(request: Request, parse: Parse = parse_isolated) -> Model:
    """Reads a model, or raises an `Error` that lists all that cannot be imported."""
    file = str(request.storage.path or "<model>")
    source = parse(request.data, file, {})
    types = dict(zip(source.inputs, (value.type for value in source.main.arguments), strict=True))
    try:
        shapes, fixed = pin_inputs([_declared(*port) for port in types.items()], request)
    except Error as unpinned:
        raise Error([*unpinned.diagnostics, *survey(source, is_pinned=False)]) from None
    if any(DYNAMIC in type.shape for type in types.values()):
        source = parse(request.data, file, shapes)
    if problems := survey(source, is_pinned=True):
        raise Error(problems)
    _search_for_top_k(source)
    return translate(source, fixed)


def _search_for_top_k(source: HloProgram) -> None:
    """Replaces the whole sort into which JAX decomposes its `top_k`."""
    for block in [source.main, *source.functions.values()]:
        for op in block.walk():
            if op.name == "composite" and op["name"] == "chlo.top_k":
                body = source.functions[op["decomposition"]]
                results = [HloValue(value.type) for value in body.returned]
                search = HloOp("@mhlo.topk", body.arguments, results, span=op.span)
                if is_usual_call(search):
                    body.ops = [search]
                    body.returned = results


def _declared(name: str, type: Type) -> Declared:
    # The survey reports a type that we lack.
    dtype = own_dtype(type) if type.element in ELEMENTS else np.dtype(np.float64)
    return Declared(name, dtype, [None if size == DYNAMIC else size for size in type.shape])
