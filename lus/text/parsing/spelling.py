"""What to write instead of an op's name that does not exist."""

from lus.base.suggest import nearest
from lus.ops import Lus
from lus.upstream import tables

_OLD_NAMES = {
    "constant": "arith.constant",
    "select": "arith.select",
    "extract_element": "tensor.extract",
    "tensor_from_elements": "tensor.from_elements",
    "func": "func.func",
    "return": "lus.yield",
    "yield": "lus.yield",
    "maxf": "arith.maximumf",
    "minf": "arith.minimumf",
    "loop.for": "scf.for",
    "loop.if": "scf.if",
    "init_tensor": "tensor.empty",
}


def is_known_dialect(name: str) -> bool:
    return name.partition(".")[0] in (*tables.DIALECTS, "lus")


def help_for(name: str) -> str:
    known = [op.name for op in Lus.operations] + sorted(tables.op_names())
    short = name.rpartition(".")[2]
    if "." in name and not is_known_dialect(name) and not name.startswith(("std.", "loop.")):
        close = nearest(name, (other for other in known if other.endswith(f".{short}")))
        generic = f'write ops of other dialects in generic form: `"{name}"(%a) : (f32) -> f32`'
        return f"did you mean `{close}`? If not, {generic}" if close else generic
    if name in ("func.constant", "func.call_indirect"):
        return "call functions by name with `func.call`, or write this op in generic form"
    if old := _OLD_NAMES.get(name) or _OLD_NAMES.get(short):
        return f"write `{old}`"
    likely = (f"lus.{short}", f"arith.{short}f", f"arith.{short}i", f"math.{short}")
    same = [other for other in known if other.endswith(f".{short}")]
    if choices := [other for other in likely if other in known] or same:
        return "write " + " or ".join(f"`{other}`" for other in choices[:3])
    close = nearest(name, known) or nearest(f"arith.{short}", known)
    return f"did you mean `{close}`?" if close else "an op's name starts with its dialect"
