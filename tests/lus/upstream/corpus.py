"""A small function for each upstream op, written without the tables under test."""

import re
from pathlib import Path

_UNIFORM = {
    # (dialect, operands, element): ops
    ("arith", 2, "i32"): "addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli shrsi shrui maxsi maxui minsi minui mulsi_extended mului_extended",
    ("arith", 2, "f32"): "addf subf mulf divf remf maximumf minimumf maxnumf minnumf",
    ("arith", 1, "f16"): "negf",
    ("math", 1, "f64"): "absf ceil floor round roundeven trunc sqrt rsqrt cbrt erf erfc exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sincos isnan isinf isfinite isnormal",
    ("math", 2, "bf16"): "atan2 copysign powf",
    ("math", 3, "f32"): "fma",
    ("math", 1, "i16"): "absi ctlz cttz ctpop",
    ("math", 2, "i64"): "ipowi",
    ("complex", 1, "complex<f32>"): "re im abs angle neg conj sign sqrt rsqrt exp expm1 log log1p sin cos tan tanh",
    ("complex", 2, "complex<f64>"): "add sub mul div pow atan2 eq neq",
}  # fmt: skip
_CASTS = {
    ("i8", "i32"): "extsi extui",
    ("i64", "i1"): "trunci",
    ("bf16", "f32"): "extf",
    ("f64", "f16"): "truncf",
    ("i32", "f32"): "sitofp uitofp bitcast",
    ("f32", "i8"): "fptosi fptoui",
    ("index", "i32"): "index_cast index_castui",
}
_PREDICATES = {
    ("cmpi", "index"): "eq ne slt sle sgt sge ult ule ugt uge",
    ("cmpf", "f32"): "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}
_SHAPES = {
    # An axis of size 1 throughout: the maps themselves are compared with MLIR's.
    "dot": "1 1 0", "matvec": "2 1 1", "vecmat": "1 2 1", "matmul": "2 2 2", "mmt4d": "4 4 4",
    "batch_matvec": "3 2 2", "batch_vecmat": "2 3 2", "batch_matmul": "3 3 3",
    "batch_mmt4d": "5 5 5", "batch_reduce_matmul": "3 3 2",
    "quantized_matmul": "2 2 - - 2", "quantized_batch_matmul": "3 3 - - 3",
    "conv_1d": "1 1 1", "conv_2d": "2 2 2", "conv_3d": "3 3 3",
}  # fmt: skip
_WINDOWED = """
    conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q
    conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q
    conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q depthwise_conv_1d_ncw_cw
    depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw
    depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm
    depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc
    depthwise_conv_3d_ndhwc_dhwcm pooling_nchw_max pooling_nchw_sum pooling_ncw_max pooling_ncw_sum
    pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max
    pooling_nhwc_max_unsigned pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum
    pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min pooling_nwc_min_unsigned pooling_nwc_sum
"""
_LINALG_FUNCTIONS = {
    "f32": "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf",
    "f32 f32": "add sub mul div max min powf",
    "i32 i32": "add sub mul div div_unsigned max min",
    "i1 i1": "add mul",
    "complex<f32> complex<f32>": "add sub mul div",
    "i1 f64 f64": "select",
}


def _function(types, statement):
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types))
    return f"func.func @f({arguments}) {{\n  {statement}\n  return\n}}"


def _operands(count):
    return ", ".join(f"%a{n}" for n in range(count))


def _linalg(head, types):
    *inputs, output = types
    operands = (
        f"ins({_operands(len(inputs))} : {', '.join(inputs)}) outs(%a{len(inputs)} : {output})"
    )
    statement = f"%r = linalg.{head} {operands} -> {output}"
    return _function(types, f'{statement}\n  "test.use"(%r) : ({output}) -> ()')


def elementwise():
    for form in ("{}", "tensor<2x3x{}>"):
        for (dialect, count, element), names in _UNIFORM.items():
            type = element if dialect == "complex" else form.format(element)
            for name in names.split():
                yield _function(
                    [type] * count, f"{dialect}.{name} {_operands(count)} {{x}} : {type}"
                )
        for pair, names in _CASTS.items():
            source, target = map(form.format, pair)
            for name in names.split():
                yield _function([source], f"arith.{name} %a0 {{x}} : {source} to {target}")
        for (name, element), words in _PREDICATES.items():
            for word in words.split():
                type = form.format(element)
                yield _function([type] * 2, f"arith.{name} {word}, %a0, %a1 {{x}} : {type}")


def _ranks(name):
    """As the layouts in a windowed op's name tell them."""
    layout, kernel = re.search(r"_(n[a-z]+)_([a-z]+)", name).groups()
    if name.startswith("pooling"):
        return f"{len(layout)} {len(layout) - 2} {len(layout)}"
    return (
        f"{len(layout)} {len(kernel)} {'- - ' * name.endswith('_q')}{len(layout) + ('m' in kernel)}"
    )


def _kinds(name, elements):
    if name not in ("max", "min"):
        return [name]
    return [f"{name}_signed", *[f"{name}_unsigned"] * elements.startswith("i")]


def named_linalg():
    for name, ranks in (_SHAPES | {name: _ranks(name) for name in _WINDOWED.split()}).items():
        axes = sum(map(re.search(r"_n[a-z]+|$", name)[0].count, "dhw"))
        strides, dilations = [2, 3, 4][:axes], [5, 6, 7][:axes]
        steps = f"{{strides = dense<{strides}> : tensor<{axes}xi64>, dilations = dense<{dilations}> : vector<{axes}xi64>}}"
        plain = "i16" if name.endswith("unsigned") else "f32"
        for head, element, result in (
            (name, plain, plain),
            (f"{name} {steps * bool(axes)}", "i8", "i32"),
        ):
            elements = [*[element] * (len(ranks.split()) - 1), result]
            pairs = zip(ranks.split(), elements, strict=True)
            yield _linalg(
                head, [e if r == "-" else f"tensor<{'1x' * int(r)}{e}>" for r, e in pairs]
            )
    for elements, names in _LINALG_FUNCTIONS.items():
        types = [f"tensor<2x3x{element}>" for element in elements.split()]
        for name in names.split():
            yield _linalg(name, [*types, types[-1]])
            for kind in _kinds(name, elements):
                yield _linalg(
                    f"elementwise kind=#linalg.elementwise_kind<{kind}>", [*types, types[-1]]
                )
    for source, target in map(str.split, ("f64 f16", "f32 i8", "i64 i8", "index i32", "i1 f32")):
        yield _linalg("copy", [f"tensor<2x{source}>", f"tensor<2x{target}>"])
    yield _linalg("fill_rng_2d", ["f64", "f64", "i32", "tensor<2x3xf32>"])


def handwritten():
    return Path(__file__).with_name("ops.mlir").read_text()


def module_of(functions):
    return "\n".join(text.replace("@f(", f"@f{n}(") for n, text in enumerate(functions))
