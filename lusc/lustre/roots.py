"""The nodes that no other uses, of which one is the program's default."""

from contextlib import suppress

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from lus.analysis.default_node import MAIN, default_candidates
from lus.base.locations import origin_of
from lus.diagnostics import Error
from lus.text.loader import is_lustre
from lusc.lustre.namespaces import TopNames
from lusc.lustre.nodes import use_of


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


def elaborate_with_free_constants(names: TopNames) -> None:
    """Makes a node of each unused one with `const` inputs, which become plain inputs.

    Where the body needs one to be static, the node is only of use to a caller, and is left out.
    """
    program = names.program
    used = {key[0] for key in program.uses if isinstance(key, tuple)}
    for node in reversed(names.nodes.values()):
        if node in used or node.declaration.statics:
            continue
        diagnostics = dict(program.diagnostics)
        uses = dict(program.uses)
        count = len(program.ops)
        with suppress(Error):
            use_of(program, node, {})
        found = [program.diagnostics[key] for key in program.diagnostics.keys() - diagnostics]
        if any("must be a constant" in diagnostic.message for diagnostic in found):
            program.diagnostics = diagnostics
            program.uses = uses
            del program.ops[count:]
