import subprocess
import sys

import pytest
from xdsl.dialects.builtin import f32, i8, i32

import lusc
from lus import composites
from lus.base.types import c64, tensor

V, M, X, K = "tensor<3xf32>", "tensor<2x3xf32>", "tensor<1x4x8xf32>", "tensor<6x4x3xf32>"

# name, operands, result, attributes, code, message
REFUSED = [
    ("sigmoid", [V, V], V, "", "type", "takes the operands (input), but is given 2"),
    ("sigmoid", [V], f"({V}, {V})", "", "type", "has one result, not 2"),
    ("sigmoid", [V], M, "", "type", f"gives {V} here, not {M}"),
    ("sigmoid", ["i32"], "i32", "", "type", "takes floats, not i32"),
    ("sigmoid", [V], V, "axis = 0", "type", "has no attribute `axis`"),
    ("sigmoid", ["tensor<?xf32>"], V, "", "unsupported", "does not support the type tensor<?xf32>"),
    ("softmax", [M], M, "axes = 0", "type", "did you mean `axis`?"),
    ("softmax", [M], M, "axis = 2", "type", "an integer from -2 to 1, not 2"),
    ("softmax", [M], M, "axis = true", "type", "an integer from -2 to 1, not true"),
    ("softmax", ["f32"], "f32", "", "type", "at least one axis"),
    ("dot", [V, V], "f32", "", "type", "needs the attribute `spec`"),
    ("dot", [V, V], "f32", "spec = 1", "type", "to be a string"),
    ("dot", [V, V], "f32", 'spec = "k;k->"', "syntax", "cannot read the spec"),
    ("dot", [V, V], "f32", 'spec = "k,k,k->"', "syntax", "cannot read the spec"),
    ("dot", [V, V], V, 'spec = "k,k->n"', "syntax", "`n` in the result, but in no operand"),
    ("dot", [V, V], V, 'spec = "k,k->kk"', "syntax", "`k` twice"),
    ("dot", [M, V], V, 'spec = "...k,k->"', "syntax", "not in the result"),
    ("dot", [M, V], V, 'spec = "k,k->"', "type", "its rank is 2"),
    ("dot", [M, V], V, 'spec = "km,k->m"', "type", "gives `k` the sizes 2 and 3"),
    ("dot", [M, V], V, 'spec = "mk,k->m"', "type", "gives tensor<2xf32> here"),
    ("dot", [V, "tensor<3xf64>"], "f64", 'spec = "k,k->"', "type", "cannot multiply f32 by f64"),
    ("dot", ["i16", "i8"], "i8", 'spec = ",->"', "type", "gives i16 here, not i8"),
    ("dot", ["i8", "i8"], "f32", 'spec = ",->"', "type", "gives i8 here, not f32"),
    ("dot", ["i1", "i1"], "i32", 'spec = ",->"', "type", "cannot multiply i1 by i1"),
    (
        "dot",
        [V, V],
        "f32",
        'spec = "k,k->", algorithm = "f16_f16_f16"',
        "unsupported",
        "bf16_bf16_f32_x6",
    ),
    (
        "dot",
        ["i8", "i8"],
        "f32",
        'spec = ",->", algorithm = "f32_f32_f32"',
        "type",
        "works on floats",
    ),
    ("rfft", ["tensor<4xf16>"], V, "", "type", "f32 or f64"),
    ("rfft", ["tensor<0xf32>"], V, "", "type", "at least one sample"),
    ("rfft", [V], V, "", "type", "gives tensor<2xcomplex<f32>> here"),
    ("irfft", [V], V, "", "type", "complex numbers"),
    ("irfft", ["tensor<3xcomplex<f32>>"], V, "", "type", "needs 2 bins to give 3 samples"),
    ("irfft", ["tensor<1xcomplex<f32>>"], "tensor<0xf32>", "", "type", "at least one sample"),
    ("conv", [X, K], X, "", "type", "gives tensor<1x6x6xf32> here"),
    ("conv", [X, M], X, "", "type", "has the layout 'oi0' for tensor<2x3xf32>"),
    ("conv", [X, K], X, "stride = [2]", "type", "did you mean `strides`?"),
    ("conv", [X, K], X, "strides = [0]", "type", "a positive integer for each spatial axis"),
    ("conv", [X, K], X, "strides = [1, 1]", "type", "as [2], not [1, 1]"),
    ("conv", [X, K], X, "strides = array<i64: 5>", "type", "gives tensor<1x6x2xf32> here"),
    ("conv", [X, K], X, "padding = [1]", "type", "a [before, after] for each spatial axis"),
    ("conv", [X, K], X, "padding = [[-5, -4]]", "type", "crops more than the 8 elements"),
    ("conv", [X, K], X, "padding = [[0, 9223372036854775807]]", "limit", "over 2 GiB"),
    ("conv", [X, K], X, "groups = 2", "type", "4 features, but a kernel that takes 2 groups of 4"),
    ("conv", [X, "tensor<6x1x3xf32>"], X, "groups = 4", "type", "6 outputs among 4 groups"),
    ("conv", [X, "tensor<6x4x0xf32>"], X, "", "type", "empty window"),
    ("conv", [X, K], X, 'layout = "bf0"', "syntax", "cannot read the layout"),
    ("conv", [X, K], X, 'layout = "ncw,oiw->ncw"', "syntax", "b is the batch"),
    ("conv", [X, K], X, 'layout = "bf1,oi1->bf1"', "syntax", "each of b, f, 0 once"),
    ("pool", [X], X, "window = [2]", "type", "needs the attribute `kind`"),
    ("pool", [X], X, 'kind = "max"', "type", "write {window = [2]}"),
    ("pool", [X], X, 'kind = "avg", window = [2]', "type", "the choices are max, mean"),
    ("pool", [X], X, 'kind = "max", window = [1], count_padding = true', "type", "for a mean only"),
    ("pool", [X], X, 'kind = "mean", window = [1], count_padding = 1', "type", "true or false"),
    ("pool", ["tensor<1x1x4xi64>"], X, 'kind = "mean", window = [2]', "type", "the mean of i64"),
]


def source(name, operands, result, attributes):
    names = [f"%x{n}" for n in range(len(operands))]
    inputs = ", ".join(f"{x}: {type}" for x, type in zip(names, operands, strict=True))
    results = "%y, %z" if result.startswith("(") else "%y"
    return f"""lus.node @main({inputs}) -> () {{
      {results} = lus.composite "{name}"({", ".join(names)}) {{{attributes}}} : ({", ".join(operands)}) -> {result}
      lus.yield()
    }}"""


@pytest.mark.parametrize("row", REFUSED, ids=lambda row: f"{row[0]}: {row[-1]}")
def test_a_bad_use_is_explained_at_the_op(row):
    *use, code, message = row
    with pytest.raises(lusc.Error) as caught:
        lusc.loads(source(*use))
    [diagnostic] = caught.value.diagnostics
    assert (diagnostic.code, diagnostic.span.line) == (code, 2)
    assert message in str(diagnostic)


def test_each_file_defines_the_composite_of_its_name():
    assert {"conv", "dot", "irfft", "pool", "rfft", "sigmoid", "softmax"} <= set(composites.names())
    assert all(composites.builtin(name).name == name for name in composites.names())
    assert composites.builtin("_base") is None and composites.builtin("acme.gelu") is None


def test_result_types_are_inferred_for_importers():
    dot, irfft = composites.builtin("dot"), composites.builtin("irfft")
    operands, spec = [tensor([2, 3], i8), tensor([3], i8)], composites.to_attributes(spec="mk,k->m")
    assert dot.result_type(operands, spec) == tensor([2], i8)
    assert dot.result_type(operands, spec, i32) == tensor([2], i32)
    assert irfft.result_type([tensor([4], c64)], {}) == tensor([6], f32)


def test_verifying_needs_no_numpy():
    script = """
import sys
from lus import composites
for name in composites.names():
    composites.builtin(name)
sys.exit("numpy" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
