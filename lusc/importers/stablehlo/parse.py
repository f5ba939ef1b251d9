"""Reading StableHLO with jaxlib: parse, verify, pin the shapes, and expand CHLO."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import islice
from typing import Any

from jaxlib import _jax  # pyright: ignore[reportAttributeAccessIssue]
from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo
from jaxlib.mlir.passmanager import PassManager

from lus.diagnostics import Code, Diagnostic, Error, Span, error
from lusc.importers.stablehlo.attributes import leaves_of, span_of
from lusc.importers.stablehlo.flatten import flatten
from lusc.importers.stablehlo.formats import Payload, unwrap
from lusc.importers.stablehlo.source import DYNAMIC, SHAPED_BY_OPERANDS, HloProgram

Shapes = Mapping[str, Sequence[int]]

_EXPAND = (
    "func.func(stablehlo-legalize-deprecated-ops{fail-on-unused=false},chlo-legalize-to-stablehlo)"
)
_MOST_COPIES = 10_000
_REFINE = (
    "stablehlo-refine-shapes,"
    "func.func(stablehlo-canonicalize-dynamism,stablehlo-check-shape-assertions)"
)


def parse(data: bytes, file: str, shapes: Shapes) -> HloProgram:
    """`shapes` has all inputs or none. Damaged data can crash jaxlib: see `isolated.py`."""
    return parse_payload(unwrap(data), file, shapes)


def parse_payload(payload: Payload, file: str, shapes: Shapes) -> HloProgram:
    with _context(), ir.Location.unknown():
        try:
            module = _module(payload.module, file)
            main = _main(module, file)
            names = _input_names(main, payload)
            if shapes:
                _pin_shapes(module, main, names, shapes, file)
                module = _without_sized_calls(module, file)
            _run(_EXPAND, module)
            if any(op.name.startswith(("shape.", "tensor.")) for op in _ops(module)):
                # CHLO and torch-mlir leave shape arithmetic, which folds once shapes are static.
                _run("canonicalize", module)
            if _is_static(_main(module, file)) and not all(map(_is_static, _ops(module))):
                _run(_REFINE, module)
        except ir.MLIRError as failure:
            raise _explain(failure, file) from None
        inputs = [name for group in names for name in group]
        return flatten(_main(module, file), inputs, _functions(module), file)


@cache
def _registry() -> ir.DialectRegistry:
    stablehlo.register_stablehlo_passes()
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    return registry


def _context() -> ir.Context:
    context = ir.Context()
    context.enable_multithreading(False)
    context.append_dialect_registry(_registry())
    context.load_all_available_dialects()
    context.allow_unregistered_dialects = True
    for dialect in (stablehlo, chlo, sdy):
        dialect.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    return context


def _run(passes: str, module: ir.Module) -> None:
    PassManager.parse(f"builtin.module({passes})").run(module.operation)


def _module(data: bytes, file: str) -> ir.Module:
    if data.lstrip().startswith(b"HloModule"):
        advice = "convert it with XLA's `hlo-translate --hlo-to-mlir`"
        raise error(Code.UNSUPPORTED, "this is HLO text, not StableHLO", Span(file), advice)
    module = ir.Module.parse(data)
    names = {op.name for op in _ops(module)}
    if any(name.startswith("vhlo.") for name in names):
        module = _from_portable(module.context, data, file)
    if foreign := sorted(name for name in names if name.startswith("mhlo.")):
        advice = "convert it with XLA's `mlir-hlo-opt --hlo-legalize-to-stablehlo`"
        message = f"this is MHLO, not StableHLO: it has {foreign[0]}"
        raise error(Code.UNSUPPORTED, message, Span(file), advice)
    return module


def _from_portable(context: ir.Context, data: bytes, file: str) -> ir.Module:
    try:
        module = stablehlo.deserialize_portable_artifact(context, data)
    except ValueError:
        advice = f"this jaxlib reads StableHLO up to {stablehlo.get_current_version()}"
        raise error(Code.INPUT, "cannot read this portable artifact", Span(file), advice) from None
    module.operation.verify()
    return module


def _ops(module: ir.Module | ir.Operation) -> list[ir.Operation]:
    ops: list[ir.Operation] = []

    def note(op: ir.Operation) -> ir.WalkResult:
        ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return ops


def _is_static(op: Any) -> bool:
    """Whether no shape of an op's results, or of a function's arguments, is left to compute."""
    has_body = op.name == "func.func" and op.regions[0].blocks
    values = op.regions[0].blocks[0].arguments if has_body else op.results
    shapes = (leaf.shape for value in values for leaf in leaves_of(value.type))
    is_open = any(DYNAMIC in shape for shape in shapes)
    return not is_open and op.name.removeprefix("stablehlo.") not in SHAPED_BY_OPERANDS


def _explain(failure: Any, file: str) -> Error:
    if "!quant." in str(failure):
        advice = "convert them with `stablehlo-opt --stablehlo-legalize-quant-to-math`"
        return error(Code.UNSUPPORTED, "cannot import quantized types", Span(file), advice)
    found = [
        Diagnostic(Code.INPUT, item.message.strip(), span_of(item.location, file) or Span(file))
        for item in failure.error_diagnostics
    ]
    return Error(found or [Diagnostic(Code.INPUT, "this is not valid StableHLO", Span(file))])


def _functions(module: ir.Module) -> dict[str, Any]:
    ops: list[Any] = [op.operation for op in module.body.operations]
    return {op.attributes["sym_name"].value: op for op in ops if op.name == "func.func"}


def _main(module: ir.Module, file: str) -> Any:
    """`@main`, else the only public function."""
    functions = {name: op for name, op in _functions(module).items() if op.regions[0].blocks}
    public = [op for op in functions.values() if _visibility(op) == "public"]
    if "main" not in functions and len(public) != 1:
        message = f"there is no @main, and {len(public)} public functions to choose from"
        raise error(Code.INPUT, message, Span(file), "name the model's entry point @main")
    return functions["main"] if "main" in functions else public[0]


def _visibility(function: Any) -> str:
    attributes = function.attributes
    return attributes["sym_visibility"].value if "sym_visibility" in attributes else "public"


def _input_names(main: Any, payload: Payload) -> list[list[str]]:
    """For each argument, the names of the tensors in it."""
    _choose_first_platform(main)
    counts = [len(leaves_of(argument.type)) for argument in main.regions[0].blocks[0].arguments]
    kept = payload.kept_arguments
    numbers = iter(kept if kept and len(kept) == sum(counts) else range(sum(counts)))
    return [[f"arg{next(numbers)}" for _ in range(count)] for count in counts]


def _choose_first_platform(main: Any) -> None:
    """A JAX export for several platforms takes the platform's number before its arguments."""
    described = list(main.attributes["arg_attrs"]) if "arg_attrs" in main.attributes else []
    if not described or '"_platform_index"' not in str(described[0]):
        return
    block = main.regions[0].blocks[0]
    index = block.arguments[0]
    with ir.InsertionPoint.at_block_begin(block):
        first = stablehlo.constant(ir.Attribute.parse(f"dense<0> : {index.type}"))
    index.replace_all_uses_with(first)
    block.erase_argument(0)
    signature = main.attributes["function_type"].value
    shorter = ir.FunctionType.get(signature.inputs[1:], signature.results)
    main.attributes["function_type"] = ir.TypeAttr.get(shorter)
    main.attributes["arg_attrs"] = ir.ArrayAttr.get(described[1:])


def _unshare_sized_functions(module: ir.Module) -> None:
    """Gives each call of a function on sizes a copy, since it is refined for one set of them."""
    functions = _functions(module)
    sized = {
        name
        for name, function in functions.items()
        if "arg_attrs" in function.attributes
        and "jax.global_constant" in str(function.attributes["arg_attrs"])
    }
    seen: set[str] = set()
    calls: list[Any] = [op for op in _ops(module) if op.name == "func.call"]
    # A copy's own calls join the list. Past the limit, the refinement reports what is left.
    for number, call in enumerate(islice(calls, _MOST_COPIES)):
        name = call.attributes["callee"].value
        if name in sized and name in seen:
            copy = functions[name].clone(ir.InsertionPoint(module.body))
            copy.attributes["sym_name"] = ir.StringAttr.get(f"{name}.{number}")
            call.attributes["callee"] = ir.FlatSymbolRefAttr.get(f"{name}.{number}")
            calls += [op for op in _ops(copy) if op.name == "func.call"]
        seen.add(name)


def _pin_shapes(
    module: ir.Module, main: Any, names: list[list[str]], shapes: Shapes, file: str
) -> None:
    """Gives the arguments their shapes, and infers all others from those."""
    types = [argument.type for argument in main.regions[0].blocks[0].arguments]
    pinned = [
        ir.RankedTensorType.get(shapes[group[0]], type.element_type)
        if isinstance(type, ir.RankedTensorType)
        else type
        for type, group in zip(types, names, strict=True)
    ]
    _unshare_sized_functions(module)
    try:
        _run(
            f"stablehlo-refine-arguments{{types='{','.join(map(str, pinned))}'}},{_REFINE}", module
        )
    except ir.MLIRError as failure:
        reasons = _explain(failure, file).diagnostics
        lead = "the model does not take the given shapes"
        raise Error(replace(d, message=f"{lead}: {d.message}") for d in reasons) from None


def _without_sized_calls(module: ir.Module, file: str) -> ir.Module:
    """Makes plain ops of XLA's own calls that take sizes as operands, such as JAX's `cumsum`."""
    calls: list[Any] = [op for op in _ops(module) if op.name == "stablehlo.custom_call"]
    targets = (op.attributes["call_target_name"].value for op in calls)
    if not any(target.startswith("stablehlo.dynamic_") for target in targets):
        return module
    data = BytesIO()
    module.operation.write_bytecode(data)
    try:
        refined = _jax.mlir.refine_polymorphic_shapes(data.getvalue(), validate_static_shapes=False)
    except RuntimeError as failure:
        message = f"the model does not take the given shapes: {str(failure).splitlines()[0]}"
        raise error(Code.INPUT, message, Span(file)) from None
    return ir.Module.parse(refined)
