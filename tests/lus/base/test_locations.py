"""Diagnostics point at operands by what the front end stored, and spell names as it does."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, f32, i1
from xdsl.ir import Block, Region

from lus.base.locations import Notation, Source
from lus.base.names import set_name
from lus.ops import NodeOp, WhenOp, YieldOp
from lusc.pipeline import check_module
from tests.programs import only_diagnostic


def underlined(span):
    return span.text[span.column - 1 :][: span.length]


def test_another_language_gets_its_own_names_and_spans():
    text = "node mix(ok: bool; dry: real)\nwet = dry when ok;\nsum = wet + (dry);"
    source = Source("mix.lus", text, notation=Notation("", ""))

    def extent(words):
        return range(text.rindex(words), text.rindex(words) + len(words))

    def place(op, word, *operands):
        at = extent(word)
        op.location = source.location(at.start, at.stop, len(text), [*map(extent, operands)])
        return op

    body = Block(arg_types=[i1, f32])
    ok, dry = body.args
    wet = place(WhenOp(ok, dry), "when", "ok", "dry")
    total = place(arith.AddfOp(wet, dry), "+", "wet", "(dry)")
    body.add_ops([wet, total, YieldOp(total)])
    set_name(wet.result, "wet")
    node = place(NodeOp("mix", Region(body), ["ok", "dry"]), "node")

    (diagnostic,) = check_module(ModuleOp([node])).diagnostics
    assert (diagnostic.span.line, underlined(diagnostic.span)) == (3, "(dry)")
    assert "when ok is false, dry is present and wet is not" in diagnostic.notes
    assert "on base on ok" in [label.message for label in diagnostic.labels]
    assert "%" not in repr(diagnostic)


def test_text_that_only_looks_like_the_operand_is_not_underlined():
    diagnostic = only_diagnostic("""
    lus.node @main(%c: i1, %x: f32) -> (f32) {
      %s = lus.when %c %x : f32
      %y = "arith.addf"(%s, // %x
        %x) {note = "%x"} : (f32, f32) -> f32
      lus.yield(%y : f32)
    }""")
    assert (diagnostic.span.line, diagnostic.span.column) == (4, 5)


def test_operands_that_are_written_in_another_order_keep_their_places():
    diagnostic = only_diagnostic("""
    lus.node @main(%c: i1, %x: f32) -> (f32) {
      %s = lus.when not %c %x : f32
      %y = lus.on_clock (base on %c) %s : f32
      lus.yield(%y : f32)
    }""")
    assert underlined(diagnostic.span) == "%s"
