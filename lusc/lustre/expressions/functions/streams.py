"""The built-in functions that remember."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from math import inf

from xdsl.dialects.builtin import UnitAttr

from lus.base.damage import Unknown
from lus.base.tags import UNSET
from lus.diagnostics import Code
from lus.ops import CurrentOp, DelayOp, FbyOp, KPeriodicOp, WindowOp
from lus.ops.delay_line import MAX_TICKS
from lus.ops.periodic import Word
from lusc.arrays.dtypes import INT64
from lusc.arrays.tensor import Tensor
from lusc.lustre.core.body import StreamVariable
from lusc.lustre.core.conversions import INTEGERS, conformed, mismatch, settled, uniform
from lusc.lustre.core.environment import Environment
from lusc.lustre.core.frames import DeclaredNode
from lusc.lustre.core.sampling import CaseValue, case_of, case_values, merge, sample
from lusc.lustre.core.statics import constant_of, integer_of, sized
from lusc.lustre.core.terms import Flow, Term, known_array, zeros
from lusc.lustre.core.types import BOOLEAN
from lusc.lustre.expressions.faults import unguarded
from lusc.lustre.expressions.few import vector_of
from lusc.lustre.expressions.functions.casts import converted
from lusc.lustre.expressions.functions.registry import BuiltInCall, built_in
from lusc.lustre.expressions.instances import add_instance, prepare, restarted
from lusc.lustre.expressions.tuples import arguments_of
from lusc.lustre.expressions.unclocked import with_input
from lusc.lustre.syntax import tree

_SHORT_WINDOW = 4
"""A longer one gains more from being vectorized across time."""


def _remembering(call: BuiltInCall) -> Environment:
    """Returns the place of the call's own state. A `restart` does not reach its arguments."""
    call.env.require_memory(call.written.callee)
    call.env = unguarded(call.env)
    return restarted(call.env, call.written)


@built_in("window")
def _window(call: BuiltInCall) -> Term:
    """The last N values, oldest first."""
    count = integer_of(call.env, call.static("N"), "a window's length", least=1)
    env = _remembering(call)

    def build(flows: list[Flow]) -> Tensor:
        (x,) = flows
        if not x.type.shape and 1 < count <= _SHORT_WINDOW:
            return vector_of(_latest(env, x, count, call.extent))
        start = zeros(sized(env, x.type, (count, *x.type.shape), call.extent), call.extent)
        op = WindowOp(env.value(start), env.value(x), env.resets)
        return env.flow(env.add(op, call.extent, [start, x])[0], start.type, call.extent).tensor

    return uniform(env, call.terms(1), call.extent, call.what, build, folds=False)


@built_in("slide")
def _slide(call: BuiltInCall) -> Term:
    """The last N rows, oldest first, of which each tick brings several."""
    count = integer_of(call.env, call.static("N"), "a window's length", least=1)
    env = _remembering(call)

    def build(flows: list[Flow]) -> Tensor:
        (x,) = flows
        if not x.type.shape or x.type.shape[0] > count:
            raise mismatch(env, x, f"`slide` takes from 1 to {count} rows")
        start = zeros(sized(env, x.type, (count, *x.type.shape[1:]), call.extent), call.extent)
        op = WindowOp(env.value(start), env.value(x), env.resets)
        return env.flow(env.add(op, call.extent, [start, x])[0], start.type, call.extent).tensor

    return uniform(env, call.terms(1), call.extent, call.what, build, folds=False)


def _latest(env: Environment, x: Flow, count: int, extent: range) -> list[Tensor]:
    """Returns the last values of a scalar, oldest first, from delays that can stay in registers."""
    start = zeros(x.type, extent)
    latest = [x]
    while len(latest) < count:
        op = FbyOp(env.value(start), env.value(latest[0]), env.resets)
        latest.insert(0, env.flow(env.add(op, extent, [start, latest[0]])[0], x.type, extent))
    return [flow.tensor for flow in latest]


@built_in("delay")
def _delay(call: BuiltInCall) -> Term:
    """`delay<<N>>(x)` is N ticks late, and `delay<<N>>(x, n)` is `n` ticks, from 1 to N."""
    ticks = integer_of(call.env, call.static("N"), "a delay's length", least=0)
    env = _remembering(call)
    x, *others = call.terms(1, 2)
    amounts = [_amount(env, term, ticks) for term in others]
    if ticks == 0 and not amounts:
        return x
    if ticks > MAX_TICKS:
        raise env.error(Code.LIMIT, f"a delay is at most {MAX_TICKS:,} ticks long", call.written)

    def build(flows: list[Flow]) -> Tensor:
        (x,) = flows
        sized(env, x.type, (ticks, *x.type.shape), call.extent)
        operands = [zeros(x.type, call.extent), x, *amounts]
        op = DelayOp(ticks, *map(env.value, operands), resets=env.resets)
        return env.flow(env.add(op, call.extent, operands)[0], x.type, call.extent).tensor

    return uniform(env, [x], call.extent, call.what, build, folds=False)


def _amount(env: Environment, term: Term, ticks: int) -> Flow:
    flow = settled(env, term)
    if flow.type.kind not in INTEGERS or flow.type.shape:
        raise mismatch(env, flow, "a number of ticks is an integer")
    known = known_array(flow)
    if ticks == 0 or (known is not None and not 1 <= known.item() <= ticks):
        raise env.error(Code.TYPE, f"this delay is from 1 to {ticks} ticks", flow)
    with env.building(flow.extent):
        is_signed = flow.type.kind == "i"
        return flow if is_signed else Flow(converted(flow.tensor, INT64), flow.extent)


@built_in("periodic")
def _periodic(call: BuiltInCall) -> Term:
    env = _remembering(call)
    call.require(len(call.arguments), 1)
    word = _word(env, call.arguments[0])
    try:
        Word.parse(word)
    except ValueError as problem:
        help = 'write a prefix and a period, as in "00(101)", "1(0)" or "(0^159 1)"'
        raise env.error(Code.SYNTAX, str(problem), call.arguments[0], help) from None
    return env.flow(env.add(KPeriodicOp(word, env.resets), call.extent)[0], BOOLEAN, call.extent)


def _word(env: Environment, written: tree.Expression) -> str:
    """Reads a word, or spells the one whose period is a constant vector of `bool`."""
    if isinstance(written, tree.StringExpr):
        return written.text
    period = constant_of(env.within(ranks=()), written, "a periodic word")
    digits = known_array(period)
    if digits is None or period.type.kind != "b" or digits.ndim != 1:
        raise mismatch(env, period, "a periodic word is a string, or a vector of bool")
    runs = [(int(digit), len(list(run))) for digit, run in groupby(digits.tolist())]
    return f"({' '.join(f'{digit}^{n}' if n > 1 else str(digit) for digit, n in runs)})"


@built_in("current")
def _current(call: BuiltInCall) -> list[Term]:
    env = _remembering(call)
    flows = [settled(env, term) for term in call.terms(1, inf)]
    samplers = [next(_samplers(env, argument), None) for argument in _items(call.arguments)]
    if len(samplers) != len(flows):
        samplers = [next(filter(None, samplers), None)] * len(flows)
    results: list[Term] = []
    for flow, sampler in zip(flows, samplers, strict=True):
        if sampler is None:
            message = f"`current` needs a sampled stream, but {env.quote(flow)} is not"
            help = "give it `e when c`, or a variable that is declared with `when c`"
            raise env.error(Code.CLOCK_MISMATCH, message, flow, help)
        carrier, case = case_of(env, sampler)
        results.append(_held(env, carrier, case.value, None, flow, call.extent))
    return results


def _items(expressions: Sequence[tree.Expression]) -> Iterator[tree.Expression]:
    for each in expressions:
        yield from _items(each.items) if isinstance(each, tree.TupleExpr) else [each]


def _samplers(env: Environment, expression: tree.Expression) -> Iterator[tree.Sampler]:
    """Finds what the text says of an expression's clock. The clock check has the last word."""
    waiting: list[object] = [expression]
    for part in waiting:  # It grows as we go.
        match part:
            case tree.WhenExpr():
                yield part.sampler
            case tree.NameExpr():
                found = env.names.find(part.text)
                declaration = found.declaration if isinstance(found, StreamVariable) else None
                if declaration and declaration.clock:
                    yield from declaration.clock.steps[-1:]
            case tree.MergeExpr():
                waiting.append(part.carrier)
            case tree.CallExpr(callee=tree.Lexeme(text="current"), arguments=[inner]):
                waiting += [sampler.carrier for sampler in _samplers(env, inner)][:1]
            case tree.CallExpr():
                yield from _result_sampler(env, part)
                waiting += part.arguments
            case tree.Expression() | tree.Arm():
                waiting += [getattr(part, field.name) for field in fields(part)]
            case list() | tuple():
                waiting += part


def _result_sampler(env: Environment, call: tree.CallExpr) -> Iterator[tree.Sampler]:
    """Yields what the callee declares of its first output's clock, in the caller's names."""
    node = env.names.find_node(call.callee.text)
    if not isinstance(node, DeclaredNode):
        return
    outputs = node.declaration.outputs
    inputs = node.declaration.inputs
    arguments = list(_items(call.arguments))
    if not outputs or not outputs[0].clock or len(arguments) != len(inputs):
        return
    for sampler in outputs[0].clock.steps[-1:]:
        for port, argument in zip(inputs, arguments, strict=True):
            if port.name.text == sampler.carrier.text and isinstance(argument, tree.NameExpr):
                # The callee's label may lie in another file.
                label = tree.Lexeme(argument.extent, sampler.label.text)
                yield tree.Sampler(argument.extent, argument, label)


def _held(
    env: Environment, carrier: Flow, value: CaseValue, start: Flow | None, x: Flow, extent: range
) -> Flow:
    """Returns `x` where it is present, and else the result before. It starts unset, or `start`."""
    env.body.has_clocks = True
    first = start or zeros(x.type, extent)
    if value is True:
        delay = CurrentOp(env.value(carrier), env.value(first), env.value(x), env.resets)
        result = env.flow(env.add(delay, extent, [carrier, first, x])[0], x.type, extent)
    else:
        delay = FbyOp(env.value(first), Unknown(x.type.ir), env.resets)
        before = env.flow(env.add(delay, extent, [first])[0], x.type, extent)
        cases = case_values(carrier.type)
        branches = [x if c == value else sample(env, before, carrier, c, extent) for c in cases]
        result = merge(env, carrier, branches, extent)
        delay.operands[1] = env.value(result)
    if start is None:
        delay.attributes[UNSET] = UnitAttr()
    return result


@built_in("condact")
def _condact(call: BuiltInCall) -> list[Term]:
    """`condact(c, f(x), d)` runs `f` where `c` holds, and else keeps its outputs, at first `d`."""
    env = _remembering(call)
    call.require(len(call.arguments), 2, inf)
    condition, inner, *defaults = call.arguments
    node = env.names.find_node(inner.callee.text) if isinstance(inner, tree.CallExpr) else None
    if node is None or not isinstance(inner, tree.CallExpr):
        raise env.error(Code.TYPE, "`condact` needs a call of a node here", inner)
    carrier = conformed(env, call.env.scalar().single(condition), BOOLEAN, "a condition")
    use, flows = prepare(call.env, inner, node)
    ranks = tuple(len(port.type.shape) for port in use.outputs)
    starts = arguments_of(call.env.within(ranks=ranks), defaults)
    if starts and len(starts) != len(use.outputs):
        counts = f"{len(use.outputs)} outputs, but there are {len(starts)} defaults"
        raise env.error(Code.TYPE, f"{inner.callee.text} has {counts}", call.written)
    if not use.outputs:
        use, flows = with_input(env, use, flows, inner.extent)
    flows = [sample(env, flow, carrier, True, flow.extent) for flow in flows]
    results = add_instance(restarted(env, inner), inner, use, flows)
    held: list[Term] = []
    for n, y in enumerate(results):
        start = conformed(env, starts[n], y.type, "this default") if starts else None
        held.append(_held(env, carrier, True, start, y, call.extent))
    return held
