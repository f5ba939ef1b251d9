"""Which node of a Lustre file a command means when none is named."""

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from lus.analysis.default_node import MAIN, default_candidates
from lus.base.locations import origin_of
from lus.text.loader import is_lustre


def mark_default(module: ModuleOp, main: Operation | None) -> None:
    """Marks the node that says `--%MAIN`, else the last of a Lustre file that no other uses.

    No mark is needed where the IR's own rule finds the same.
    """
    candidates = default_candidates(module)
    main = main or next(filter(_is_in_top_lustre_file, reversed(candidates)), None)
    if main is not None and candidates != [main]:
        main.attributes[MAIN] = UnitAttr()


def _is_in_top_lustre_file(op: Operation) -> bool:
    origin = origin_of(op.location)
    return origin is not None and not origin.source.is_included and is_lustre(origin.source.name)
