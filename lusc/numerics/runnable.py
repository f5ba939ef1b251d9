"""What `run` and `compile` ask of a program beyond `check`. It is settled before anything runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineDimExpr

from clocks.audit import audit_module
from clocks.recorded import is_static
from lus.analysis.symbols import callee_of, function_type, reachable, symbol_name
from lus.base import limits
from lus.base.locations import span_of
from lus.base.names import op_name
from lus.base.regions import nested_ops
from lus.base.spelled import spelled_symbol
from lus.base.types import byte_size, is_data, shape_of
from lus.diagnostics import Code, Diagnostic, Error, error
from lus.ops import DelayOp, InstanceOp, LusOp, NodeOp, PreOp, StatefulOp
from lus.upstream.structured import structured
from lus.upstream.tables import is_upstream
from lusc.numerics import EvaluationError, Evaluator
from lusc.numerics.static_values import StaticValues
from scheduler.causality import require_causal
from scheduler.inlining import require_few_ops
from scheduler.step_functions import require_few_states

_TYPES = "i1, i8 to i64, index, f16, bf16, f32, f64, complex<f32>, complex<f64>"
_NEVER_FAULT = ("math.", "complex.", "lus.weights", "arith.constant", "arith.extf", "arith.truncf")
_NEVER_FAULT += ("arith.mulf", "tensor.empty", "tensor.collapse_shape", "tensor.expand_shape")
_ERRORS_SHOWN = 20


def require_runnable(module: ModuleOp, name: str) -> None:
    """Raises `Error` for a node that checks, but that no back end can run."""
    audit_module(module)
    require_causal(module)
    definitions = reachable(module, name)
    top = definitions[-1]
    assert isinstance(top, NodeOp)
    if top.is_external:
        raise error(
            Code.UNSUPPORTED,
            f"{spelled_symbol(name, top)} is external: it has no body to run",
            span_of(top),
        )
    problems: dict[str, Diagnostic] = {}
    for definition in definitions:
        for op in definition.walk():
            if problem := next(_problems(op), None):
                problems.setdefault(problem.message, problem)
    if problems:
        raise Error(list(problems.values())[:_ERRORS_SHOWN])
    nodes = [op for op in definitions if isinstance(op, NodeOp)]
    require_few_states(nodes)
    _require_small(definitions, top)
    _require_no_static_fault(module, nodes)


def _problems(op: Operation) -> Iterator[Diagnostic]:
    name = op_name(op)
    if not isinstance(op, LusOp) and not is_upstream(name):
        help = "it can be checked and lowered; to run it, give it a decomposition or an external"
        yield Diagnostic(Code.UNSUPPORTED, f"{name} cannot be run", span_of(op), help=help)
    if any(len(region.blocks) > 1 for region in op.regions):
        message = "a region of several blocks cannot be run"
        yield Diagnostic(Code.UNSUPPORTED, message, span_of(op), help="use scf for control flow")
    for type in _types_of(op):
        if not is_data(type):
            help = f"run and compile cover {_TYPES}, and tensors of them with a fixed shape"
            yield Diagnostic(Code.UNSUPPORTED, f"{type} cannot be run", span_of(op), help=help)
        elif len(shape_of(type)) > limits.RANK:
            yield Diagnostic(Code.LIMIT, f"{type} has more than {limits.RANK} axes", span_of(op))
        elif byte_size(type) > limits.MEMORY_BYTES:
            yield Diagnostic(Code.LIMIT, f"a {type} is larger than 2 GiB", span_of(op))


def _types_of(op: Operation) -> Sequence[Attribute]:
    if op.name in ("lus.node", "func.func"):
        return (*function_type(op).inputs, *function_type(op).outputs)
    return op.result_types


def _require_small(definitions: Sequence[Operation], top: NodeOp) -> None:
    """Refuses recursion, and a node with too many ops or too much state.

    Both back ends expand every instance and call. `definitions` come callees first.
    """
    ops: dict[str | None, int] = {None: 0}
    state: dict[str | None, int] = {}
    for definition in definitions:
        count = 0
        size = definition.state_bytes if isinstance(definition, NodeOp) else 0
        for op in nested_ops(definition):
            callee = callee_of(op)
            if callee not in ops:
                help = "generated code has a bounded stack: write the recursion as an scf.while"
                raise error(Code.RECURSION, f"@{callee} calls itself", span_of(op), help)
            count += 1 + ops[callee]
            if isinstance(op, InstanceOp):
                size += state[callee]
            elif isinstance(op, DelayOp):
                size += byte_size(op.line_type)
            elif isinstance(op, StatefulOp | PreOp) and op.name != "lus.arrow":
                size += byte_size(op.results[0].type)
        ops[symbol_name(definition)] = count
        state[symbol_name(definition)] = size
    require_few_ops(ops[top.sym_name.data], top)
    if state[top.sym_name.data] > limits.MEMORY_BYTES:
        raise error(
            Code.LIMIT,
            f"{spelled_symbol(top.sym_name.data, top)} has more than 2 GiB of state",
            span_of(top),
        )


def _require_no_static_fault(module: ModuleOp, nodes: Sequence[NodeOp]) -> None:
    ops = (op for node in nodes if not node.is_external for op in node.block.ops)
    suspects = [r for op in ops if _may_fault(op) for r in op.results if is_static(r)]
    try:
        StaticValues(Evaluator(module)).compute(suspects)
    except EvaluationError as fault:
        note = ("the value is static, so this was found before the run",)
        raise Error(replace(d, notes=d.notes + note) for d in fault.diagnostics) from None


def _may_fault(op: Operation) -> bool:
    """The others are not computed here, where each would leave a copy of its weights."""
    if (form := structured(op)) is not None and form.body.first_op is form.body.last_op:
        indices = (index for indexing in form.maps for index in indexing.results)
        return not all(isinstance(index, AffineDimExpr) for index in indices)
    return not op.name.startswith(_NEVER_FAULT) and (
        op.name != "lus.composite" or callee_of(op) is not None
    )
