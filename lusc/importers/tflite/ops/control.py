"""Resource variables, and the ops that run subgraphs."""

from functools import partial

from lusc.arrays.dtypes import BOOL
from lusc.arrays.layout import reshape
from lusc.arrays.loops import Tensors, branch, repeat_while
from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import Unsupported, require
from lusc.arrays.tensor import Tensor, constant, full
from lusc.importers.tflite.registry import Edge, OpCall, rule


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
    variables = op.variables
    # A resource stays outside the loop, so that it is still known which variable it is.
    moving = [n for n, x in enumerate(inputs) if x.type != "resource"]

    def arguments(carried: Tensors) -> Tensors:
        given = dict(zip(moving, carried, strict=True))
        return [given.get(n, x.value) for n, x in enumerate(inputs)]

    def tested(values: Tensors) -> Tensors:
        [goes_on] = op.call(op.options["cond_subgraph_index"], values)
        _require_flag(goes_on)
        return [reshape(goes_on, ()), *(values[n] for n in moving)]

    def trip(carried: Tensors) -> Tensors:
        values = op.call(op.options["body_subgraph_index"], arguments(carried))
        pairs = zip(inputs, values, strict=True)
        if any(x.type == "resource" and x.value.array != y.array for x, y in pairs):
            raise Unsupported("it passes a variable on in place of another")
        return tested(values)

    def step(carried: Tensors) -> Tensors:
        with variables.apart():
            after = trip(variables.write_last(keys, carried)[1:])
            return [*after, *variables.values_of(keys)]

    first = tested([x.value for x in inputs])
    unknown = [op.emitter.wrap(op.emitter.value(x), x.dtype) for x in first[1:]]
    keys = variables.written_by([partial(trip, unknown)])
    last = repeat_while(op.emitter, [*first, *variables.values_of(keys)], step)
    return arguments(variables.write_last(keys, last)[1:])


def _require_flag(condition: Tensor) -> None:
    require(condition.dtype == BOOL and condition.size == 1, "its condition is not one bool")
