"""Resource variables, and the ops that run subgraphs."""

from lusc.arrays.quantization import INT32
from lusc.arrays.refusals import require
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
    op.variables.write(_key(resource), x.value)
    return []


def _key(resource: Edge) -> int:
    require(resource.type == "resource", f"its first input is {resource.type}, not a resource")
    return resource.value.item("variable")
