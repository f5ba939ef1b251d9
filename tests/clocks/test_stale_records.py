"""Records that a rewrite left stale are never lowered, and inferring again mends them."""

import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import i32

import lusc
from lus.analysis.symbols import nodes_of
from lus.base.names import given_name
from lus.ops import InstanceOp, WhenOp, lus_context
from lusc.pipeline import InferClocks
from lusc.universe import PASSES
from tests.programs import trace

SOURCE = """
lus.node @count(%tick: i32) -> (i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %before = lus.fby %zero %n : i32
  %n = arith.addi %before, %one : i32
  lus.yield(%n : i32)
}
lus.node @main(%c: i1, %a: i32, %b: i32) -> (%y: i32, %n: i32) {
  %two = arith.constant 2 : i32
  %four = arith.addi %two, %two : i32
  %q = arith.divsi %a, %b : i32
  %kept = lus.when %c %q : i32
  %y = arith.muli %kept, %four : i32
  %n = lus.instance inline @count(%kept) : (i32) -> i32
  lus.yield(%y : i32, %n : i32)
}
"""
INPUTS = {"c": [True, False, True], "a": [6, 1, 9], "b": [3, 0, 3]}


def value(node, name):
    return next(r for op in node.block.ops for r in op.results if given_name(r) == name)


def divide_after_sampling(node):
    c, a, b = node.inputs
    kept = value(node, "kept")
    top, bottom = WhenOp(c, a), WhenOp(c, b)
    node.block.insert_ops_before([top, bottom, new := arith.DivSIOp(top, bottom)], kept.op)
    kept.replace_all_uses_with(new.result)
    for op in (kept.op, value(node, "q").op):
        node.block.erase_op(op)


def feed_a_static_op(node):
    value(node, "four").op.operands[0] = node.inputs[1]


def close_a_static_loop(node):
    value(node, "four").op.operands[0] = value(node, "four")


def drop_a_sampling(node):
    value(node, "y").op.operands[0] = value(node, "q")


def add_an_instance(node):
    node.block.insert_op_before(InstanceOp("count", [node.inputs[1]], [i32]), node.terminator)


def close_a_loop(node):
    value(node, "y").op.operands[0] = value(node, "y")


def rewritten(rewrite, *passes):
    program = lusc.loads(SOURCE)
    for name in passes:
        PASSES[name]().apply(lus_context(), program.module)
    rewrite(nodes_of(program.module)["main"])
    return program


def mended(program):
    InferClocks().apply(lus_context(), program.module)
    return lusc.loads(program.module)


@pytest.mark.parametrize(
    "rewrite",
    [
        divide_after_sampling,
        feed_a_static_op,
        close_a_static_loop,
        drop_a_sampling,
        add_an_instance,
    ],
)
def test_nothing_takes_stale_records(rewrite):
    uses = [
        lambda program: program.lower(),
        lambda program: program.compile(),
        lambda program: program.instantiate(backend="reference"),
        *(
            lambda program, stage=stage: stage().apply(lus_context(), program.module)
            for name, stage in PASSES.items()
            if name not in ("lus-check", "lus-infer-clocks")
        ),
    ]
    for use in uses:
        with pytest.raises(lusc.Error, match=r"(?s)stale.*lus-infer-clocks"):
            use(rewritten(rewrite))


def test_checking_names_the_way_to_infer_again():
    with pytest.raises(lusc.Error, match="lus-infer-clocks"):
        lusc.loads(rewritten(divide_after_sampling).module)


def test_a_loop_that_a_rewrite_closed_is_an_error():
    with pytest.raises(lusc.Error, match="depends on itself"):
        rewritten(close_a_loop).lower()
    with pytest.raises(lusc.Error, match="depends on itself"):
        rewritten(close_a_loop).instantiate(backend="reference")


@pytest.mark.parametrize("backend", ["reference", "native"])
@pytest.mark.parametrize("passes", [(), ("lus-inline",)])
def test_inferring_again_guards_the_division_and_keeps_the_counters_clock(backend, passes):
    program = mended(rewritten(divide_after_sampling, *passes))
    assert trace(program, backend, **INPUTS) == {"y": [8, None, 12], "n": [1, None, 2]}


def test_inferring_again_reports_what_no_clocks_can_fit():
    with pytest.raises(lusc.Error, match="not present on the same cycles"):
        mended(rewritten(feed_a_static_op))


def test_a_callee_whose_clocks_changed_leaves_its_caller_stale():
    program = lusc.loads("""
    lus.node @pick(%c: i1, %x: i32) -> (i32) {
      %s = lus.when %c %x : i32
      lus.yield(%x : i32)
    }
    lus.node @main(%c: i1, %x: i32) -> (i32) {
      %y = lus.instance @pick(%c, %x) : (i1, i32) -> i32
      lus.yield(%y : i32)
    }""")
    pick = nodes_of(program.module)["pick"]
    pick.terminator.operands = [value(pick, "s")]
    with pytest.raises(lusc.Error, match="stale"):
        program.lower()
    assert trace(mended(program), c=[False, True], x=[1, 2]) == {"out0": [None, 2]}


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_inlining_a_static_carrier_leaves_the_records_true(backend):
    program = lusc.loads("""
    lus.node @f(%c: i1, %x: i32) -> (%d: i1, %y: i32)
        clock { lus.on_clock ((base, base) -> (base, base on not %d)) } {
      %y = lus.when not %c %x : i32
      lus.yield(%c : i1, %y : i32)
    }
    lus.node @main(%x: i32) -> (%d: i1, %y: i32) {
      %no = arith.constant false
      %d, %y = lus.instance inline @f(%no, %x) : (i1, i32) -> (i1, i32)
      lus.yield(%d : i1, %y : i32)
    }""")
    PASSES["lus-inline"]().apply(lus_context(), program.module)
    assert trace(lusc.loads(program.module), backend, x=[4]) == {"d": [False], "y": [4]}
