"""Takes the large constants out of a module and puts them back, so that none is spelled as text."""

from collections.abc import Mapping

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp

from lus.base.cloning import module_of
from lus.upstream.elements import dense_attr, number_attr

_LARGE_BYTES = 2**16


def taken_out(module: ModuleOp) -> tuple[ModuleOp, dict[int, bytes]]:
    """Gives the module with zeros for them, and their bytes by the number of their op."""
    large = {
        number: value.data.data
        for number, op in enumerate(module.walk())
        if isinstance(value := op.properties.get("value"), DenseIntOrFPElementsAttr)
        and op.name == "arith.constant"
        and len(value.data.data) > _LARGE_BYTES
    }
    if not large:
        return module, large
    light = module_of(module.ops)
    for number, op in enumerate(light.walk()):
        if number in large:
            op.properties["value"] = number_attr(0, op.results[0].type)
    return light, large


def put_back(module: ModuleOp, large: Mapping[int, bytes]) -> None:
    for number, op in enumerate(module.walk()):
        if number in large:
            op.properties["value"] = dense_attr(op.results[0].type, large[number])
