"""The ops of a routine as C statements."""

from collections.abc import Sequence

from xdsl.ir import Attribute

from lusc.codegen import c
from lusc.codegen.emit import cascades, kernels, nests
from lusc.codegen.emit.moves import copy, moves
from lusc.codegen.emit.places import Places
from lusc.codegen.generated import External
from lusc.codegen.ir.contraction import Contraction
from lusc.codegen.ir.ops import (
    Block,
    Branch,
    Compute,
    ExternalCall,
    Fft,
    Flush,
    Load,
    Loop,
    Nest,
    Op,
    Output,
    Pin,
    Slide,
)
from lusc.codegen.ir.origins import charged_to, weights_origin
from lusc.codegen.ir.primitives import Prim
from lusc.codegen.ir.values import Value, View
from lusc.codegen.kernels.cascade import Cascade
from lusc.codegen.storage.memory import STATE
from lusc.codegen.writing import scalars
from lusc.codegen.writing.vectors import Vectors

Statements = list[c.Statement]


def emit(places: Places, block: Block, targets: Sequence[Value]) -> Statements:
    """The block's ops, and then its yields moved to `targets`."""
    statements: Statements = []
    for op in block.ops:
        places.time = places.liveness.times[op][0]
        origin = places.origin = charged_to(op)
        places.unit.pool.origin = weights_origin(op) or origin
        if isinstance(op, Branch):
            # The ops of its arms have their own fences, but an arm may leave a result unwritten.
            statements += _marked(places, block, [*_op(places, op), *places.fence(op)])
        elif op not in places.allocation.joins.needless:
            statements += _marked(places, block, [*places.fence(op), *_op(places, op)], origin)
    places.time = places.liveness.times[block][1]
    statements += _marked(places, block, moves(places, targets, block.yields))
    return _marked(places, block, statements, opens=True)


def _marked(
    places: Places,
    block: Block,
    statements: Statements,
    origin: Attribute | None = None,
    opens: bool = False,
) -> Statements:
    if places.sites is None or not statements:
        return statements
    return [places.sites.mark(block, origin, opens), *statements]


def _op(places: Places, op: Op) -> Statements:
    match op:
        case Compute():
            return _compute(places, op)
        case Load(view, result):
            index = places.scalar(view.shift) + view.offset if view.shift else view.offset
            return [places.define(result, places.pointer(view.base)[index])]
        case Nest():
            return nests.emit(places, op)
        case Branch():
            return _if(places, op)
        case Loop(kernel=Cascade() as kernel):
            return cascades.emit(places, op, kernel)
        case Loop():
            entry = moves(places, op.carried, op.inits)
            read = [n for n, result in enumerate(op.results) if places.liveness.is_read(result)]
            return [
                *entry,
                c.While(places.scalar(op.carried[0]), emit(places, op.body, op.carried)),
                *moves(places, [op.results[n] for n in read], [op.carried[n] for n in read]),
            ]
        case ExternalCall():
            return _call(places, op)
        case Slide():
            return [*moves(places, [op.result], [op.kept]), _slide(places, op)]
        case Contraction():
            return kernels.contraction(places, op)
        case Fft():
            return kernels.fourier(places, op)
        case Flush(is_on):
            return [c.Do(c.call("lus_flush", STATE, int(is_on)))]
        case Pin(value):
            return [c.Do(c.call("LUS_PIN", places.scalar(value)))]
        case Output(port, value, Value() as count):
            size = c.Cast("size_t", places.scalar(count)) * value.dtype.itemsize
            return [c.Do(c.call("memcpy", places.ports[port], places.pointer(value), size))]
        case Output(port, value):
            if value.is_scalar:
                return [c.Assign(places.ports[port][0], places.scalar(value))]
            is_there = places.identity(port) is places.identity(value)
            if is_there:
                return []
            return [copy(places.unit, value, places.ports[port], places.pointer(value))]
    raise TypeError(f"not an op: {op!r}")


def _compute(places: Places, op: Compute) -> Statements:
    operands = [places.scalar(value) for value in op.operands]
    check: Statements = [c.If(c.Unary("!", operands[0]), [c.Return(op.fault)])] if op.fault else []
    if op.kind is Prim.CHECK:
        return check
    return [*check, places.define(op.result, scalars.expression(places.unit, op, operands))]


def _if(places: Places, op: Branch) -> Statements:
    condition = places.scalar(op.condition)
    then, otherwise = (emit(places, block, op.results) for block in op.blocks())
    if not then and otherwise:
        return [c.If(c.Unary("!", condition), otherwise)]
    return [c.If(condition, then, otherwise) if then else c.Do(c.Cast("void", condition))]


def _slide(places: Places, op: Slide) -> c.Statement:
    dtype = op.result.dtype
    rows = c.Name("rows")
    newest = c.Name("newest")
    vectors = Vectors(places.unit, dtype.itemsize)
    lanes = vectors.lanes
    starts = range(0, op.length, vectors.lanes)
    names = [c.Name(f"t{start}") for start in starts]
    body: Statements = [
        c.Declare(vectors.type(dtype), name.text, vectors.load(rows + start, dtype, 1, lanes))
        for name, start in zip(names, starts, strict=True)
    ]
    following = [*names[1:], vectors.splat(newest, dtype)]
    for start, low, high in zip(starts, names, following, strict=True):
        order = [lane if start + lane < op.length else lanes for lane in range(1, lanes + 1)]
        body += vectors.store(rows + start, vectors.shuffle(low, high, order), dtype, 1, lanes)
    places.unit.include("vector.h")
    element = c.storage_type(dtype)
    parameters = [c.Declare(f"{element} *", "rows"), c.Declare(element, "newest")]
    function = places.unit.function("slide", parameters, body)
    return c.Do(c.call(function, places.pointer(op.result), places.scalar(op.newest)))


def _call(places: Places, op: ExternalCall) -> Statements:
    external = op.external
    before = moves(places, op.results[:1], [op.kept]) if op.kept else []
    operands = iter(op.operands)
    results = iter(op.results)
    declared: Statements = []
    taken: Statements = []

    def receiver(value: Value, initial: c.Term = 0) -> c.Expr:
        """A scalar comes back through a local."""
        if not value.is_scalar:
            return places.pointer(value)
        local = c.Name(f"result{len(declared)}")
        declared.append(c.Declare(c.storage_type(value.dtype), c.expression(local), initial))
        if places.liveness.is_read(value):
            taken.append(c.Assign(places.scalar(value), local))
        return c.Unary("&", local)

    arguments: list[c.Expr] = []
    for parameter in external.parameters:
        if parameter.role == "input":
            view = next(operands)
            by_value = "*" not in parameter.c_type
            arguments.append(_element(places, view) if by_value else places.address(view))
        elif parameter.role == "output":
            arguments.append(receiver(next(results)))
        elif op.kept is None:
            arguments.append(c.Name("NULL"))
        else:
            state = next(results)
            arguments.append(receiver(state, places.scalar(state) if state.is_scalar else 0))
        if parameter.unsigned:
            arguments[-1] = c.Cast(parameter.c_type, arguments[-1])
    call = c.Call(_wrapper(places, external), arguments)
    returned = None if external.returns is None else next(results)
    done: c.Statement = c.Do(call)
    if returned and places.liveness.is_read(returned):
        done = c.Assign(places.scalar(returned), call)
    return [*before, c.Compound([*declared, done, *taken]) if declared else done]


def _element(places: Places, view: View) -> c.Expr:
    return places.scalar(view.base) if view.base.is_scalar else places.address(view)[0]


def _wrapper(places: Places, external: External) -> str:
    """A function in which none of our locals can hide the user's symbol."""
    parameters = [c.Declare(p.c_type, f"lus_{n}") for n, p in enumerate(external.parameters)]
    call = c.Call(external.symbol, [c.Name(parameter.name) for parameter in parameters])
    body = [c.Do(call) if external.returns is None else c.Return(call)]
    return places.unit.function("call", parameters, body, external.c_result, is_small=True)
