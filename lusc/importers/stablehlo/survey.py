"""Finds, in one pass, everything in a program that cannot be imported."""

from collections.abc import Iterator
from math import prod

import ml_dtypes

from lus.base import limits
from lus.base.types import ELEMENT_BYTES, FLOATS
from lus.composites.dot import ALGORITHMS
from lus.diagnostics import Code, Diagnostic
from lusc.importers.stablehlo.rules import RULES
from lusc.importers.stablehlo.rules.products import algorithm_name
from lusc.importers.stablehlo.source import DYNAMIC, SHAPED_BY_OPERANDS, HloOp, HloProgram, Type
from lusc.importers.stablehlo.types import ELEMENTS, own_dtype

_GONE_ONCE_STATIC = (*SHAPED_BY_OPERANDS, "@shape_assertion", "shape.", "tensor.", "arith.")
_ADVICE = {
    # the start of an op's name: what to do about it
    ("@lapack_", "@cusolver_", "@blas_", "@Lu"): (
        "`lusc.from_jax` exports linear solvers as plain ops; so does `jax.export.export` with "
        "`platforms=['generic']`"
    ),
    ("@xla_python_", "@xla_ffi_python_"): "remove the callback or `jax.debug` call",
    ("rng",): "keep a key in the state and draw with `jax.random`, which exports as plain ops",
    ("@",): "export the model so that this is written in plain StableHLO ops",
}
_ULPS = 4
"""How far off our `exp`, `tanh` and the like may be."""


def survey(source: HloProgram, is_pinned: bool) -> list[Diagnostic]:
    """Lists the problems. Until shapes are pinned, what only dynamic ones need is passed over."""
    found = [
        Diagnostic(Code.UNSUPPORTED, f"the input `{name}` has the unsupported type {element}")
        for name, value in zip(source.inputs, source.main.arguments, strict=True)
        if (element := value.type.element) not in ELEMENTS
    ]
    for block in (source.main, *source.functions.values()):
        for op in block.walk():
            if is_pinned or not op.name.startswith(_GONE_ONCE_STATIC):
                found += _problems(op, is_pinned)
    return list(dict.fromkeys(found))


def _problems(op: HloOp, is_pinned: bool) -> Iterator[Diagnostic]:
    def problem(message: str, help: str | None = None, code: Code = Code.UNSUPPORTED) -> Diagnostic:
        return Diagnostic(code, f"{_title(op)} {message}", op.span, help=help)

    if op.name not in RULES and op.name != "func.call":
        advice = (text for starts, text in _ADVICE.items() if op.name.startswith(starts))
        yield problem("is not supported", next(advice, None))
        return
    types, given = ([value.type for value in values] for values in (op.results, op.operands))
    # Blame a type on the op that brings it in, not on all that pass it on.
    if any(type.element not in ELEMENTS for type in given):
        return
    if strange := [type.element for type in types if type.element not in ELEMENTS]:
        yield problem(f"gives the unsupported type {strange[0]}")
    elif any(DYNAMIC in type.shape for type in types):
        if is_pinned and not any(DYNAMIC in type.shape for type in given):
            yield problem("gives a dynamic shape that the inputs' shapes do not settle")
    elif any(_bytes(type) > limits.MEMORY_BYTES for type in types):
        yield problem(f"gives more than {limits.MEMORY_BYTES >> 30} GiB", code=Code.LIMIT)
    elif refusal := _refusal(op):
        yield problem(*refusal)


def _refusal(op: HloOp) -> tuple[str, str | None] | None:
    """Why this use of a supported op is not supported."""
    if op.name.startswith("@") and not is_usual_call(op):
        return "is not supported with these types", None
    elements = [value.type.element for value in (*op.operands, *op.results)]
    has_complex = any(element.startswith("complex") for element in elements)
    if op.name in ("cbrt", "remainder") and has_complex:
        return "is not supported on complex numbers", None
    if (
        op.name == "bitcast_convert"
        and len(set(elements)) > 1
        and (has_complex or "i1" in elements)
    ):
        return f"is not supported from {elements[0]} to {elements[1]}", None
    if op.name == "dot_general" and "algorithm" in op.attributes:
        if (name := algorithm_name(op["algorithm"])) not in ALGORITHMS:
            return (
                f"has the unsupported algorithm {name}",
                f"these are kept: {', '.join(ALGORITHMS)}",
            )
        if any(ELEMENTS[element] not in FLOATS for element in elements):
            return "has an algorithm, which needs real floats", None
    accuracy = op.attributes.get("result_accuracy")
    if accuracy and accuracy["mode"] == "TOLERANCE":
        epsilon = float(ml_dtypes.finfo(own_dtype(op.type)).eps)
        if accuracy["ulps"] < _ULPS and accuracy["rtol"] < _ULPS * epsilon:
            return f"asks for more accuracy than the {_ULPS} ulp that lusc keeps to", None
    return None


def is_usual_call(op: HloOp) -> bool:
    """MLIR checks the types of every other op, but takes a custom call on trust."""
    given, types = ([value.type for value in values] for values in (op.operands, op.results))
    if op.name == "@AllocateBuffer":
        return True
    if op.name == "@mhlo.topk":
        if len(given) != 1 or not given[0].shape or not types or not types[0].shape:
            return False
        (*batch, length) = given[0].shape
        element = given[0].element
        k = types[0].shape[-1]
        expected = [Type(element, (*batch, k)), Type("i32", (*batch, k))]
        return types == expected and k <= length and not element.startswith("complex")
    if op.name.startswith("@mhlo."):
        return given == types and len(given) == 1 and ELEMENTS[op.type.element] in FLOATS
    return given == types


def _title(op: HloOp) -> str:
    if op.name.startswith("@"):
        return f"the custom call `{op.name}`"
    return f"`{op.name}`" if "." in op.name else f"`stablehlo.{op.name}`"


def _bytes(type: Type) -> int:
    return prod(type.shape) * ELEMENT_BYTES[ELEMENTS[type.element]]
