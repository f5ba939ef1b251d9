"""Each op, in custom and generic form, in both directions between us and mlir-opt."""

import re
from functools import cache

import pytest
from xdsl.context import Context
from xdsl.dialects import arith, func, get_all_dialects
from xdsl.dialects.builtin import AffineMapAttr, f32, i32
from xdsl.ir import Block, Region
from xdsl.parser import Parser
from xdsl.transforms.canonicalize import CanonicalizePass

from lus.upstream.classes import op_class
from lus.upstream.context import make_context
from lus.upstream.structured import structured
from lus.upstream.tables import is_upstream, op_names
from lus.upstream.verify import verify_op
from tests.lus.upstream import corpus
from tests.lus.upstream.texts import mlir_opt, parse, printed
from tests.support import ROOT

GENERIC = "--mlir-print-op-generic"
TEXTS = {
    "handwritten": corpus.handwritten(),
    "elementwise": corpus.module_of(corpus.elementwise()),
    "named linalg": corpus.module_of(corpus.named_linalg()),
}


def meaning(text):
    """MLIR's generic form, which shows the bodies and maps that custom forms hide."""
    return mlir_opt(text, GENERIC, "--mlir-print-local-scope").splitlines()


@cache
def expected(name):
    return meaning(TEXTS[name])


def test_the_corpus_holds_every_op():
    used = {op.name for text in TEXTS.values() for op in parse(text).walk()}
    assert set(op_names()) - used == set()


@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
@pytest.mark.parametrize("name", TEXTS)
def test_mlir_reads_what_we_print(name, generic):
    assert meaning(printed(parse(TEXTS[name]), generic)) == expected(name)


@pytest.mark.parametrize("flags", [(), (GENERIC,)], ids=["custom", "generic"])
@pytest.mark.parametrize("name", TEXTS)
def test_we_read_what_mlir_prints(name, flags):
    ours = printed(parse(mlir_opt(TEXTS[name], "--mlir-print-debuginfo", *flags)))
    assert not re.search(r'"(arith|math|complex|tensor|linalg|scf|func)\.\w+"\(', ours)
    assert meaning(ours) == expected(name)


@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
@pytest.mark.parametrize("name", TEXTS)
def test_we_read_what_we_print(name, generic):
    text = printed(parse(TEXTS[name]), generic)
    assert printed(parse(text), generic) == text


def test_each_loop_nest_is_the_generic_that_mlir_makes_of_it():
    def nests(text):
        found = filter(None, map(structured, parse(text).walk()))
        return [([*map(AffineMapAttr, x.maps)], x.iterators, x.sizes) for x in found]

    transpose = "%r = linalg.transpose ins(%a : tensor<2x3x4xi8>) outs(%b : tensor<3x4x2xi8>) permutation = [1, 2, 0]"
    reduce = "%s = linalg.reduce { arith.addi } ins(%a : tensor<2x3x4xi8>) outs(%c : tensor<3xi8>) dimensions = [0, 2]"
    broadcast = "%t = linalg.broadcast ins(%s : tensor<3xi8>) outs(%r : tensor<3x4x2xi8>) dimensions = [1, 2]"
    text = f"""{TEXTS["named linalg"]}
    func.func @g(%a: tensor<2x3x4xi8>, %b: tensor<3x4x2xi8>, %c: tensor<3xi8>) -> tensor<3x4x2xi8> {{
      {transpose}\n{reduce}\n{broadcast}
      return %t : tensor<3x4x2xi8>
    }}"""
    generalized = mlir_opt(text, "--linalg-generalize-named-ops")
    assert set(re.findall(r"= linalg\.(\w+)", generalized)) == {"generic", "index"}
    assert nests(text) == nests(generalized)


def test_a_named_op_with_another_body_keeps_it():
    text = printed(parse(next(corpus.named_linalg())), generic=True)
    custom = printed(parse(text.replace("arith.mulf", "arith.subf")))
    assert '"linalg.dot"' in custom and "arith.subf" in custom


def test_an_invalid_op_prints_in_generic_form():
    op = op_class("math.exp").create(result_types=[f32])
    assert printed(op) == '%0 = "math.exp"() : () -> f32'


def test_a_map_body_may_leave_out_the_output():
    text = """func.func @f(%v: tensor<2xf32>) {
      %r = linalg.map ins(%v : tensor<2xf32>) outs(%v : tensor<2xf32>) (%a: f32) { linalg.yield %a : f32 }
      return
    }"""
    assert "f32, %init: f32)" in mlir_opt(printed(parse(text)))


def test_ops_that_nothing_runs_pass_through_in_generic_form():
    text = """func.func @f(%a: tensor<8xf32>, %b: tensor<2x4xf32>, %c: i1) -> tensor<2x4xf32> {
      %p = linalg.pack %a inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<8xf32> -> tensor<2x4xf32>
      scf.execute_region { scf.yield }
      cf.br ^next(%p : tensor<2x4xf32>)
    ^next(%r: tensor<2x4xf32>):
      return %r : tensor<2x4xf32>
    }"""
    assert meaning(printed(parse(mlir_opt(text, GENERIC)))) == meaning(text)
    assert not any(
        map(is_upstream, ["linalg.pack", "scf.execute_region", "cf.br", "arith.scaling_extf"])
    )
    assert is_upstream("linalg.matmul")


def test_locations_as_other_tools_print_them():
    text = """#early = loc("model.py":3:7 to :12)
    module @jit attributes {a.b = 1} {
      func.func public @f(%x: f32 loc("x"(#early))) -> f32 {
        %a = arith.negf %x : f32 loc(#early)
        %b = arith.negf %a : f32 loc(fused<"cse">[#late, "m.py":1:2 to 3:4, "m.py":9])
        return %b : f32 loc(callsite("g"(#early) at unknown))
      } loc(#late)
    } loc(#late)
    #late = loc("jit(f)"(#early))"""
    negation = next(op for op in parse(text).walk() if op.name == "arith.negf")
    assert str(negation.location) == 'loc("model.py":3:7)'


def test_stock_ops_print_and_ours_take_stock_rewrites():
    block = Block(arg_types=[i32])
    block.add_ops([twice := arith.AddiOp(*block.args * 2), func.ReturnOp(twice)])
    assert "arith.addi %0, %0 : i32" in printed(func.FuncOp("f", ([i32], [i32]), Region(block)))

    module = parse("""func.func @f() -> i32 {
      %a = arith.constant 2 : i32
      %b = arith.muli %a, %a : i32
      return %b : i32
    }""")
    CanonicalizePass().apply(make_context(), module)
    assert "arith.constant 4 : i32" in printed(module)


def test_ops_of_stock_classes_verify_and_print():
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    text = """func.func @f(%t: tensor<4x4xf32>, %f: f32, %b: i1) {
      %0 = linalg.matmul ins(%t, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>
      %1 = linalg.generic {indexing_maps = [affine_map<(a, b) -> (b, a)>], iterator_types = ["parallel", "parallel"]} outs(%t : tensor<4x4xf32>) {
      ^bb0(%x: f32):
        %y = math.exp %x : f32
        linalg.yield %y : f32
      } -> tensor<4x4xf32>
      %2 = linalg.transpose ins(%t : tensor<4x4xf32>) outs(%t : tensor<4x4xf32>) permutation = [1, 0]
      %3 = tensor.collapse_shape %t [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
      %4 = arith.cmpf olt, %f, %f : f32
      scf.if %b {
      }
      func.return
    }"""
    module = Parser(context, text).parse_module()
    for op in module.walk():
        verify_op(op)
    assert mlir_opt(printed(module)) == mlir_opt(text)


def test_the_manual_lists_exactly_the_ops_that_run():
    page = (ROOT / "docs/upstream-ops.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\|(.*)\|$", page, re.M)
    listed = [
        f"{dialect}.{name}" for dialect, names in rows for name in re.findall(r"`(\w+)`", names)
    ]
    assert sorted(listed) == sorted(filter(is_upstream, op_names()))
