"""Resource variables, and the ops that run subgraphs."""

from collections.abc import Sequence
from functools import partial

from lusc.arrays.dtypes import BOOL
from lusc.arrays.layout import reshape
from lusc.arrays.loops import Tensors, branch, repeat_while, require_same_types
from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import TooLarge, Unsupported, require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.tflite.registry import Edge, OpCall, rule

_MOST_TRIPS = 1024


@rule("CALL_ONCE")
def call_once(op: OpCall) -> list[Tensor]:
    with op.variables.starting():
        op.call(op.options["init_subgraph_index"], [])
    return []


@rule("VAR_HANDLE")
def handle(op: OpCall) -> Tensor:
    name = op.options["container"] or b"", op.options["shared_name"] or b""
    return constant(op.variables.number_for(name), INT32)


@rule("READ_VARIABLE")
def read(op: OpCall, resource: Edge) -> Tensor:
    result = op.result
    return op.variables.read(_key(resource), full(result.shape, result.zero_point, result.dtype))


@rule("ASSIGN_VARIABLE")
def assign(op: OpCall, resource: Edge, x: Edge) -> list[Tensor]:
    op.variables.write(_key(resource), x.value, x.zero_point)
    return []


def _key(resource: Edge) -> int:
    require(resource.type == "resource", f"its first input is {resource.type}, not a resource")
    return resource.value.item("variable")


@rule("IF")
def choose(op: OpCall, condition: Edge, *inputs: Edge) -> Tensors:
    _require_flag(condition.value)
    values = [x.value for x in inputs]
    graphs = op.options["then_subgraph_index"], op.options["else_subgraph_index"]
    if condition.value.array is not None:
        return op.call(graphs[0 if condition.value.item("condition") else 1], values)
    variables = op.variables
    keys = variables.written_by([partial(op.call, graph, values) for graph in graphs])

    def side(graph: int) -> Tensors:
        with variables.apart():
            return [*op.call(graph, values), *variables.values_of(keys)]

    results = branch(condition.value, partial(side, graphs[0]), partial(side, graphs[1]))
    return variables.write_last(keys, results)


@rule("WHILE")
def repeat(op: OpCall, *inputs: Edge) -> Tensors:
    """Builds a loop. One whose shapes depend on its counter is unrolled, if its count is known."""
    loop = _WhileLoop(op, inputs)
    first = loop.tested([x.value for x in inputs])
    variables = op.variables
    trial = [partial(loop.rehearse, first)]
    if first[0].array is None:
        keys = variables.written_by(trial)
    else:
        keys = None
        with op.problems.tentatively():
            keys = variables.written_by(trial)
        if keys is None:
            return loop.unrolled(first)

    def step(carried: Tensors) -> Tensors:
        with variables.apart():
            return [*loop.trip(variables.write_last(keys, carried)), *variables.values_of(keys)]

    last = repeat_while(op.emitter, [*first, *variables.values_of(keys)], step)
    return loop.arguments(variables.write_last(keys, last))


class _WhileLoop:
    """Carries the condition, and then the inputs but resources, which must stay known."""

    def __init__(self, op: OpCall, inputs: Sequence[Edge]) -> None:
        self._op = op
        self._inputs = inputs
        self._moving = [n for n, x in enumerate(inputs) if x.type != "resource"]

    def arguments(self, carried: Tensors) -> Tensors:
        given = dict(zip(self._moving, carried[1:], strict=True))
        return [given.get(n, x.value) for n, x in enumerate(self._inputs)]

    def tested(self, arguments: Tensors) -> Tensors:
        [goes_on] = self._op.call(self._op.options["cond_subgraph_index"], arguments)
        _require_flag(goes_on)
        return [reshape(goes_on, ()), *(arguments[n] for n in self._moving)]

    def trip(self, carried: Tensors) -> Tensors:
        results = self._op.call(self._op.options["body_subgraph_index"], self.arguments(carried))
        pairs = zip(self._inputs, results, strict=True)
        if any(x.type == "resource" and x.value.array != y.array for x, y in pairs):
            raise Unsupported("it passes a variable on in place of another")
        return self.tested(results)

    def rehearse(self, first: Tensors) -> None:
        """Translates a trip as a loop would, where nothing that it carries is known."""
        emitter = self._op.emitter
        carried = [emitter.wrap(emitter.value(x), x.dtype) for x in first]
        require_same_types(carried, self.trip(carried), "what it carries changes its shape")

    def unrolled(self, carried: Tensors) -> Tensors:
        for _ in range(_MOST_TRIPS + 1):
            if not carried[0].item("condition"):
                return self.arguments(carried)
            carried = self.trip(carried)
        raise TooLarge(f"it must be unrolled, and has more than {_MOST_TRIPS} trips")


def _require_flag(condition: Tensor) -> None:
    require(condition.dtype == BOOL and condition.size == 1, "its condition is not one bool")
