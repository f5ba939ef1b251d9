"""All element types, and all instances, share one arena; and a concatenation is made in place."""

import re

import numpy as np
import pytest

import lusc
from lusc.codegen import Options, targets
from lusc.pipeline import compile_node
from tests.lusc.codegen.rig import HOST, assert_agrees, node
from tests.machines import run
from tests.support import tool

TYPES = ["f32", "i32", "i16", "f64", "i8", "i64"]


def stages(size):
    """Each stage fills a tensor of its own type, and hands one number on to the next."""
    lines = ["%s0 = arith.addi %at, %at : i32  %i = arith.index_cast %at : i32 to index"]
    for n, type in enumerate(TYPES):
        count = size // np.dtype(f"{type[0]}{int(type[1:]) // 8}").itemsize
        tensor = f"tensor<{count}x{type}>"
        into, back = ("sitofp", "fptosi") if type[0] == "f" else ("trunci", "extsi")
        lines.append(f"""%t{n} = tensor.generate {{ ^bb0(%k{n}: index):
            %a{n} = arith.index_cast %k{n} : index to i32  %b{n} = arith.addi %a{n}, %s{n} : i32
            %w{n} = arith.extsi %b{n} : i32 to i64
            %c{n} = {cast(into, f"%w{n}", "i64", type)}
            tensor.yield %c{n} : {type} }} : {tensor}
            %e{n} = tensor.extract %t{n}[%i] : {tensor}
            %f{n} = {cast(back, f"%e{n}", type, "i64")}
            %s{n + 1} = arith.trunci %f{n} : i64 to i32""")
    return node({"at": "i32"}, {f"s{len(TYPES)}": "i32"}, lines)


def cast(name, value, source, target):
    return f"arith.{name if source != target else 'bitcast'} {value} : {source} to {target}"


@pytest.mark.parametrize("target", [HOST, "portable", "cortex-m4"])
def test_types_take_turns_in_the_same_bytes(target):
    program = lusc.loads(stages(1024))
    assert program.compile(target=target, blocks=False).ram_bytes == 1024
    how = {"target": target, "blocks": False, "flags": ["-O3", "-Wstrict-aliasing=1"]}
    assert_agrees(program, [[0, 5, 127]], 3, sanitize=target == "portable", **how)


def test_the_arena_needs_nothing_of_gnu_c_and_its_header_is_cplusplus(tmp_path):
    code = lusc.loads(stages(1024)).compile(target="portable")
    (tmp_path / "main.h").write_text(code.header)
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdint", "string"))
    (tmp_path / "main.c").write_text(f"{headers}#undef __GNUC__\n{code.source}")
    strict = ["-pedantic", "-Wall", "-Werror", "-fsyntax-only"]
    run([tool("gcc"), "-std=c99", *strict, tmp_path / "main.c"])
    run([tool("g++"), "-x", "c++", *strict, tmp_path / "main.h"])


def test_instances_share_the_arena():
    calls = [f"%y{n + 1} = lus.instance @inner(%y{n}) : (i32) -> i32" for n in range(3)]
    text = stages(1024).replace("@main", "@inner") + node({"y0": "i32"}, {"y3": "i32"}, calls)
    program = lusc.loads(text)
    assert program.compile("main", target="sse2").ram_bytes == 1024
    # For a small stack the code is cut, and two indices pass from one function to the next.
    assert program.compile("main", target="portable").ram_bytes <= 1024 + 2 * 8


def product(name, source, rows, columns):
    weights = np.random.default_rng(len(name) + rows).integers(-1, 2, (rows, columns)) * 1.0
    type = f"tensor<{rows}x{columns}xf32>"
    return f"""%w{name} = arith.constant dense<{weights.tolist()}> : {type}
        %{name} = lus.composite "dot"(%w{name}, %{source}) {{spec = "nk,k->n"}}
            : ({type}, tensor<{columns}xf32>) -> tensor<{rows}xf32>"""


def concat(name, **parts):
    types = ", ".join(f"tensor<{size}xf32>" for size in parts.values())
    values = ", ".join(f"%{part}" for part in parts)
    return (
        f"%{name} = tensor.concat dim(0) {values} : ({types}) -> tensor<{sum(parts.values())}xf32>"
    )


PARTS = [product("a", "x", 24, 8), product("b", "x", 16, 8), concat("ab", a=24, b=16)]
JOINS = {
    "an output": ([], {"ab": 40}, 1),
    "an operand": ([product("y", "ab", 4, 40)], {"y": 4}, 40),
    "a part of another": (
        [product("c", "ab", 8, 40), concat("abc", ab=40, c=8), product("y", "abc", 4, 48)],
        {"y": 4},
        48,
    ),
    "a part that is read later": (
        [
            "%n = arith.negf %ab : tensor<40xf32>",
            product("y", "n", 4, 40),
            product("z", "a", 6, 24),
        ],
        {"y": 4, "z": 6},
        80,
    ),
    "the next state": (
        [
            "%zero = arith.constant dense<0.0> : tensor<40xf32>",
            "%old = lus.fby %zero %new : tensor<40xf32>",
            product("c", "old", 32, 40),
            product("d", "ab", 8, 40),
            concat("new", c=32, d=8),
        ],
        {"c": 32, "d": 8},
        80,
    ),
}


@pytest.mark.parametrize("name", JOINS)
def test_the_parts_of_a_concatenation_are_made_in_place(name):
    lines, sizes, most = JOINS[name]
    outputs = {label: f"tensor<{size}xf32>" for label, size in sizes.items()}
    program = lusc.loads(node({"x": "tensor<8xf32>"}, outputs, [*PARTS, *lines]))
    assert program.compile(target="portable").scratch_bytes <= 4 * most
    x = np.random.default_rng(0).integers(-2, 3, (3, 8))
    assert_agrees(program, [x], 3, target="portable", sanitize=True)


def branches(element):
    """Two layers, a depthwise one and the input itself, joined along their channels."""
    total = "i32" if element == "i8" else element
    random = np.random.default_rng(0)
    x = f"tensor<1x5x3x8x{element}>"
    lines, parts = [], {"x": x}
    for name, shape in {"a": (6, 1, 1, 8), "b": (19, 3, 3, 8), "c": (8, 3, 3, 1)}.items():
        weights = random.integers(-3, 4, shape) * (1 if element == "i8" else 1.0)
        kernel = f"tensor<{'x'.join(map(str, shape))}x{element}>"
        sums, parts[name] = (f"tensor<1x5x3x{shape[0]}x{type}>" for type in (total, element))
        padding = [[shape[1] // 2] * 2] * 2
        lines.append(f"""%w{name} = arith.constant dense<{weights.tolist()}> : {kernel}
            %s{name} = lus.composite "conv"(%x, %w{name}) {{layout = "b01f,o01i->b01f",
                padding = {padding}, groups = {8 // shape[3]}}} : ({x}, {kernel}) -> {sums}""")
        if element == "i8":
            options = '{multiplier = 1500000000, shift = -3, rounding = "double"}'
            finish = f'lus.composite "requantize"(%s{name}) {options} : ({sums}) -> {parts[name]}'
        else:
            finish = f"arith.addf %s{name}, %s{name} : {sums}"
        lines.append(f"%{name} = {finish}")
    y = f"tensor<1x5x3x41x{element}>"
    types = ", ".join(parts[name] for name in "cxab")
    lines.append(f"%y = tensor.concat dim(3) %c, %x, %a, %b : ({types}) -> {y}")
    return lusc.loads(node({"x": x}, {"y": y}, lines))


@pytest.mark.parametrize(
    "target, element",
    [*((x, "i8") for x in (HOST, "cortex-m4", "cortex-m55")), (HOST, "f32"), ("portable", "f32")],
)
def test_kernels_write_between_each_others_channels(target, element):
    program = branches(element)
    printed = {}
    options = Options(targets.target(target), blocks=False)
    compile_node(program.module, "main", options, lambda name, text: printed.update({name: text()}))
    assert len(re.findall(r"contraction .* keeping", printed["fuse"])) == 2
    x = np.random.default_rng(0).integers(-100, 100, (2, 1, 5, 3, 8))
    assert_agrees(program, [x], 2, target=target, sanitize=True, blocks=False)
