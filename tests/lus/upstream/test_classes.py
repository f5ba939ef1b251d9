"""Our upstream ops are xDSL's: its patterns match them, and its accessors and constructors work."""

import inspect
import re
import subprocess
import sys
from functools import cache
from importlib import import_module

import numpy as np
import pytest
from xdsl.dialects import arith, func, math, scf, tensor
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, TensorType, f32, i1, i8, i32
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation, NamedOperation
from xdsl.ir import Block, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import Rewriter
from xdsl.transforms.canonicalize import CanonicalizePass

from lus.builder import function
from lus.text.printer import to_text
from lus.upstream.classes import op_class
from lus.upstream.context import make_context
from lus.upstream.structured import structured
from lus.upstream.tables import DIALECTS
from lus.upstream.verify import verify_op
from lusc import pipeline
from tests.lus.upstream import corpus
from tests.lus.upstream.texts import mlir_opt, parse, printed
from tests.programs import checked, trace, verdict
from tests.support import ROOT

XDSL = {
    op.name: op
    for dialect in DIALECTS
    for op in getattr(import_module(f"xdsl.dialects.{dialect}"), dialect.capitalize()).operations
}
CARRIED = """func.func @carried(%n: index, %x: f32) {
  "scf.execute_region"() ({ scf.yield }) : () -> ()
  %r = "scf.parallel"(%n, %n, %n, %x) <{operandSegmentSizes = array<i32: 1, 1, 1, 1>}> ({
  ^bb0(%i: index):
    "scf.reduce"(%x) ({
    ^bb0(%a: f32, %b: f32):
      "scf.reduce.return"(%a) : (f32) -> ()
    }) : (f32) -> ()
  }) : (index, index, index, f32) -> f32
  return
}"""
TEXTS = [
    corpus.handwritten(),
    corpus.module_of([*corpus.elementwise(), *corpus.named_linalg(), CARRIED]),
]


@cache
def parsed(generic):
    texts = [printed(parse(text), generic=True) for text in TEXTS] if generic else TEXTS
    return [op for text in texts for op in parse(text).walk() if op.name in XDSL]


def flat(op, fields):
    found = [getattr(op, name) for name, _ in fields]
    return [x for one in found for x in ([one] if isinstance(one, SSAValue | Region) else one)]


def first(text, kind):
    return next(op for op in parse(text).walk() if isinstance(op, kind))


@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_every_op_of_xdsl_parses_to_its_class_and_answers_its_accessors(generic):
    assert {op.name for op in parsed(generic)} == set(XDSL)
    for op in parsed(generic):
        assert isinstance(op, XDSL[op.name])
        fields = op.get_irdl_definition()
        operands = list(op.operands)
        if op.name == "linalg.reduce":  # xDSL names the first input and the first output.
            operands = operands[:: len(operands) // 2]
        assert flat(op, fields.operands) == operands
        assert flat(op, fields.results) == list(op.results)
        assert flat(op, fields.regions) == list(op.regions)
        for accessor, (name, _) in fields.accessor_names.items():
            value = getattr(op, accessor)
            if name not in ("strides", "dilations"):
                assert value == op.properties.get(name, fields.properties[name].default_value)


def test_loop_nests_answer_xdsls_interface():
    nests = [op for op in parsed(False) if isinstance(op, LinalgStructuredOperation)]
    assert len({op.name for op in nests}) > 20
    for op in nests:
        nest = structured(op)
        assert tuple(x.data for x in op.get_indexing_maps()) == nest.maps
        assert tuple(x.data for x in op.get_iterator_types()) == nest.iterators


def test_strides_are_given_for_each_axis():
    conv = first(
        """func.func @f(%x: tensor<1x1x4x4xf32>, %k: tensor<1x1x2x2xf32>) {
          %r = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>}
              ins(%x, %k : tensor<1x1x4x4xf32>, tensor<1x1x2x2xf32>)
              outs(%k : tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
          return
        }""",
        linalg.Conv2DNchwFchwOp,
    )
    assert conv.strides.get_values() == (2, 2)
    assert conv.dilations.get_values() == (1, 1)


def rebuilt(op, kind):
    """The same op from a constructor, or None if that takes more than operands and a type."""
    if isinstance(op, NamedOperation):
        steps = {x: getattr(op, x) for x in ("strides", "dilations") if hasattr(op, x)}
        return kind(op.inputs, op.outputs, op.result_types, **steps)
    if op.dialect_name() not in ("arith", "math", "complex") or not op.operands:
        return None
    if isinstance(op, arith.ComparisonOperation):
        return kind(*op.operands, op.predicate.value.data)
    parameters = inspect.signature(kind.__init__).parameters.values()
    required = sum(x.default is x.empty for x in parameters) - 1
    return kind(*op.operands, *op.result_types[: required - len(op.operands)])


@pytest.mark.parametrize("whose", ["ours", "xdsl"])
def test_constructors_make_ops_that_verify_and_read_back(whose):
    named = list(corpus.named_linalg())
    if whose == "xdsl":  # Its own bodies hold for floats, and have no casts.
        named = [x for x in named if not re.search(r"i\d|complex|copy|quantized", x)]
    module = parse(corpus.module_of([*corpus.elementwise(), *named]))
    names = set()
    for op in [
        op for op in module.walk() if op.name in XDSL and op.parent_op().name == "func.func"
    ]:
        on_tensors = any(isinstance(type, TensorType) for type in op.operand_types)
        if whose == "xdsl" and on_tensors and isinstance(op, arith.ComparisonOperation):
            continue  # It would give a scalar.
        new = rebuilt(op, type(op) if whose == "ours" else XDSL[op.name])
        if new is not None:
            assert new.result_types == op.result_types
            Rewriter.replace_op(op, new)
            verify_op(new)
            names.add(op.name)
    assert len(names) > 110
    assert mlir_opt(printed(parse(printed(module))))


def test_our_constructor_gives_a_named_op_the_body_that_mlir_does():
    for text in corpus.named_linalg():
        for op in [op for op in parse(text).walk() if isinstance(op, NamedOperation)]:
            assert rebuilt(op, type(op)).body.is_structurally_equivalent(op.body)


def test_tensors_and_control_flow_from_xdsls_constructors_print_as_mlir_reads_them():
    row = TensorType(f32, [4])
    types = [row, i1, TensorType(i8, [2, 2]), i32, TensorType(i32, [2, 2])]
    block = Block(arg_types=types)
    x, condition, matrix, zero, total = block.args
    block.add_ops(
        [
            tensor.ExtractSliceOp(x, [1], [2], [1], TensorType(f32, [2])),
            tensor.ConcatOp([x, x], 0, TensorType(f32, [8])),
            tensor.EmptyOp([], row),
            linalg.QuantizedMatmulOp([matrix, matrix, zero, zero], [total]),
            scf.IfOp(condition, [], [Block([scf.YieldOp()])]),
            scf.ExecuteRegionOp([], Region(Block([scf.YieldOp()]))),
            func.ReturnOp(),
        ]
    )
    text = printed(ModuleOp([func.FuncOp("f", (types, []), Region(block))]))
    assert printed(parse(text)) == text
    assert "linalg.quantized_matmul ins" in text
    assert "scf.execute_region" in mlir_opt(text)


def test_a_pattern_matches_what_is_parsed_and_what_is_built():
    class ExpToExp2(RewritePattern):
        @op_type_rewrite_pattern
        def match_and_rewrite(self, op: math.ExpOp, rewriter):
            rewriter.replace(op, math.Exp2Op(op.operand, op.fastmath))

    built = ModuleOp([function("f", [f32], lambda b, x: b.apply("math.exp", x))])
    for module in (parse(printed(built)), built):
        PatternRewriteWalker(ExpToExp2()).rewrite_module(module)
        assert "math.exp2 %0 : f32" in printed(module)


def test_the_builder_makes_xdsls_classes_and_attributes():
    assert all(issubclass(op_class(name), kind) for name, kind in XDSL.items())
    built = function("f", [TensorType(f32, [2, 3])], lambda b, x: b.transpose(x, [1, 0]))
    nest = next(op for op in built.walk() if isinstance(op, linalg.GenericOp))
    assert nest.iterator_types == ArrayAttr([linalg.IteratorTypeAttr.parallel()] * 2)


def test_canonicalize_leaves_alone_what_xdsl_would_get_wrong():
    text = """func.func @f(%t: tensor<2xi32>) -> (tensor<2xi1>, complex<f64>) {
      %same = arith.cmpi eq, %t, %t : tensor<2xi32>
      %huge = complex.constant [1.0e200, 0.0] : complex<f64>
      %one = complex.div %huge, %huge : complex<f64>
      return %same, %one : tensor<2xi1>, complex<f64>
    }"""
    module = parse(text)
    CanonicalizePass().apply(make_context(), module)
    assert printed(module) == printed(parse(text))


def test_an_op_that_only_xdsl_has_is_read_in_generic_form_only():
    text = "func.func @f() {\n  scf.execute_region { scf.yield }\n  return\n}"
    assert verdict(text) == [("syntax", 2)]


def test_check_imports_only_the_dialects_that_a_program_uses(tmp_path):
    program = tmp_path / "exp.mlir"
    program.write_text("""lus.node @f(%x: f32) -> (%y: f32) {
      %y = math.exp %x : f32
      lus.yield(%y : f32)
    }""")
    script = f"import sys; from lusc.cli.main import main; main(['check', {str(program)!r}]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "xdsl.dialects.math" in loaded
    assert not loaded & {"numpy", *(f"xdsl.dialects.{x}" for x in ("linalg", "tensor", "complex"))}


def test_ops_from_xdsls_constructors_lower_and_run():
    module = checked("""lus.node @f(%x: tensor<2xf32>) -> (%y: tensor<2xf32>) {
      %y = math.exp %x : tensor<2xf32>
      lus.yield(%y : tensor<2xf32>)
    }""").module
    exp = next(op for op in module.walk() if isinstance(op, math.ExpOp))
    root = math.SqrtOp(exp.operand)
    product = linalg.MulOp([root.result, exp.operand], [exp.operand])
    Rewriter.replace_op(exp, [root, product])
    lowered = pipeline.lower(pipeline.check_module(module).module)
    kinds = {XDSL[op.name] for op in lowered.walk() if isinstance(op, XDSL.get(op.name, ()))}
    assert kinds == {XDSL[op.name] for op in lowered.walk() if op.name in XDSL}
    assert linalg.MulOp in kinds
    assert np.array_equal(trace(to_text(module), x=[[4, 9]])["y"], [[8, 27]])
