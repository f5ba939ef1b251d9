"""What the C costs: RAM, constants, work, and the memory that a cycle touches."""

import re

import numpy as np
import pytest

import lusc
from tests.lusc.codegen.rig import HOST, assert_agrees, native, node
from tests.machines import compile_for, run
from tests.support import ROOT

BIG = "tensor<4096xf32>"
ZEROS = f"%zeros = arith.constant dense<0.0> : {BIG}"


def compiled(inputs, outputs, *lines):
    return lusc.loads(node(inputs, outputs, lines)).compile(blocks=False)


def test_an_elementwise_chain_needs_no_scratch():
    chain = [
        f"%t{n + 1} = arith.{'addf' if n % 2 else 'mulf'} %t{n}, %t{n // 2} : {BIG}"
        for n in range(20)
    ]
    assert compiled({"t0": BIG}, {"t20": BIG}, *chain).ram_bytes == 1


def test_a_chain_is_fused_into_its_reduction():
    code = compiled(
        {"x": BIG},
        {"y": "tensor<f32>"},
        f"%e = math.exp %x : {BIG}  %zero = arith.constant dense<0.0> : tensor<f32>",
        f"%y = linalg.reduce {{ arith.addf }} ins(%e : {BIG}) outs(%zero : tensor<f32>) dimensions = [0]",
    )
    assert code.ram_bytes == 1


def test_state_is_updated_in_place():
    code = compiled(
        {"x": "tensor<96xf32>", "r": "i1", "i": "index"},
        {"y": "f32"},
        f"{ZEROS} %old = lus.fby %zeros %new every %r : {BIG}",
        f"%rest = tensor.extract_slice %old[96] [4000] [1] : {BIG} to tensor<4000xf32>",
        f"%moved = tensor.concat dim(0) %rest, %x : (tensor<4000xf32>, tensor<96xf32>) -> {BIG}",
        f"%y = tensor.extract %moved[%i] : {BIG}  %new = math.tanh %moved : {BIG}",
    )
    assert (code.state_bytes, code.scratch_bytes) == (4 * 4096, 0)


def test_exclusive_branches_share_scratch():
    def arm(n):
        return f"""%s{n} = lus.when {"not" * n} %c %x : {BIG}
            %p{n} = lus.composite "softmax"(%s{n}) {{axis = 0}} : ({BIG}) -> {BIG}
            %e{n} = tensor.extract %p{n}[%first] : {BIG}"""

    ends = "%first = arith.constant 0 : index  %y = lus.merge %c %e0 %e1 : f32"
    code = compiled({"c": "i1", "x": BIG}, {"y": "f32"}, arm(0), arm(1), ends)
    assert code.ram_bytes == 4 * 4096


GUARDED = f"""lus.node @main(%c: i1, %d: i1, %r: i1, %x: {BIG}, %s: f32) -> (%before: {BIG}, %y: f32) {{
  {ZEROS}
  %on = lus.when %c %x : {BIG}
  %before = lus.fby %on %sum every %r : {BIG}
  %sum = arith.addf %before, %on : {BIG}
  %a = lus.fby %zeros %b : {BIG}
  %b = lus.fby %on %a : {BIG}
  %sample = lus.when %c %s : f32
  %w = lus.window %a %sample every %r : ({BIG}, f32) -> {BIG}
  %e = lus.when %c %d : i1
  %rarely = lus.when %e %w : {BIG}
  %y = lus.composite "dot"(%rarely, %rarely) {{spec = "k,k->"}} : ({BIG}, {BIG}) -> f32
  lus.yield(%before : {BIG}, %y : f32)
}}"""

PROTECTED = """
#define _GNU_SOURCE
#include <sys/mman.h>
#include "main.c"
/* The tensors lie on pages that cannot be read or written, so touching one is a crash. */
int main(void) {
  char *pages = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  main_state *state = (main_state *)pages;
  static float x[4096], before[4096], y;
  bool has_before, has_y;
  main_reset(state);
  if (main_step(state, true, true, false, x, 1, before, &has_before, &y, &has_y)) return 1;
  if (mprotect(state->state_float32, sizeof state->state_float32, PROT_NONE)) return 2;
#ifdef HAS_SCRATCH
  char *scratch = pages + (offsetof(main_state, scratch) + 4095) / 4096 * 4096;
  if (mprotect(scratch, sizeof state->scratch, PROT_NONE)) return 3;
#endif
  return main_step(state, false, true, false, NULL, 1, NULL, &has_before, NULL, &has_y);
}
"""


def test_an_idle_cycle_touches_no_tensor(tmp_path):
    code = lusc.loads(GUARDED).compile()
    for name, text in {"main.h": code.header, "main.c": code.source, "idle.c": PROTECTED}.items():
        (tmp_path / name).write_text(text)
    flags = ["-O0", *["-DHAS_SCRATCH"] * ("} scratch;" in code.header)]
    run(compile_for(HOST, [tmp_path / "idle.c"], tmp_path / "idle", flags))


def test_guarded_state_agrees_with_the_interpreter():
    random = np.random.default_rng(0)
    flags = random.random((3, 40)) < [[0.6], [0.6], [0.15]]
    assert_agrees(
        GUARDED, [*flags, random.integers(-3, 4, (40, 4096)), random.integers(-3, 4, 40)], 40
    )


WINDOWS = [(3, 0), (5, 0), (16, 0), (63, 0), (129, 0), (65, 2), (8, 2), (30, 4), (24, 4), (6, 6)]


@pytest.mark.parametrize("target, element", [(HOST, "f32"), ("sse2", "i64"), ("portable", "i16")])
def test_windows_under_guards_resets_and_changing_inits(target, element):
    inputs, outputs, lines = {"c": "i1", "r": "i1"}, {}, []
    for n, (length, hop) in enumerate(WINDOWS):
        rows, pushed = f"tensor<{length}x{element}>", f"tensor<{hop}x{element}>" if hop else element
        inputs |= {f"init{n}": rows, f"x{n}": pushed}
        outputs[f"w{n}"] = rows
        lines += [f"%i{n} = lus.when %c %init{n} : {rows}", f"%s{n} = lus.when %c %x{n} : {pushed}"]
        lines.append(f"%w{n} = lus.window %i{n} %s{n} every %r : ({rows}, {pushed}) -> {rows}")
    program, random = lusc.loads(node(inputs, outputs, lines)), np.random.default_rng(0)
    values = [random.random(400) < 0.8, np.isin(np.arange(400), (20, 21, 60))]
    values += [random.integers(-99, 99, (400, *p.shape)) for p in program.interface().inputs[2:]]
    assert_agrees(program, values, 400, target=target, sanitize=target == "portable")


def test_a_long_window_costs_a_tick_no_more_than_a_shorter_one():
    def cycle(length):
        type = f"tensor<{length}xf32>"
        code = compiled(
            {"x": "f32", "r": "i1", "c": "i1"},
            {"y": "f32"},
            f"%init = arith.constant dense<0.0> : {type}  %first = arith.constant 0 : index",
            f"%s = lus.when %c %x : f32  %w = lus.window %init %s every %r : ({type}, f32) -> {type}",
            f"%y = tensor.extract %w[%first] : {type}",
        )
        assert (code.state_bytes, code.scratch_bytes) == (4 * length + 4, 0)
        return code.source[code.source.index("int lus_cycles") :]

    short, long = cycle(1024), cycle(2**20)
    assert re.sub(r"\d+", "N", short) == re.sub(r"\d+", "N", long)
    assert long.count("lus_clear") == 1 and "memcpy" not in long and "memmove" not in long


def test_weights_stay_constant_through_calls_and_are_stored_once():
    weights = np.random.default_rng(0).integers(-3, 4, (32, 48)).astype(float)
    text = f"""
    lus.node @layer(%x: tensor<48xf32>, %w: tensor<32x48xf32>) -> (%y: tensor<32xf32>) {{
      %twice = arith.addf %w, %w : tensor<32x48xf32>
      %y = lus.composite "dot"(%twice, %x) {{spec = "nk,k->n"}} : (tensor<32x48xf32>, tensor<48xf32>) -> tensor<32xf32>
      lus.yield(%y : tensor<32xf32>) }}
    lus.node @main(%c: i1, %a: tensor<48xf32>, %b: tensor<48xf32>) -> (%y: tensor<32xf32>, %z: tensor<32xf32>) {{
      %w = arith.constant dense<{weights.tolist()}> : tensor<32x48xf32>
      %s = lus.when %c %b : tensor<48xf32>
      %y = lus.instance @layer(%a, %w) : (tensor<48xf32>, tensor<32x48xf32>) -> (tensor<32xf32>)
      %z = lus.instance @layer(%s, %w) : (tensor<48xf32>, tensor<32x48xf32>) -> (tensor<32xf32>)
      lus.yield(%y : tensor<32xf32>, %z : tensor<32xf32>) }}"""
    code = lusc.loads(text).compile()
    assert code.constant_bytes == 4 * weights.size
    work = [(w.clock, w.multiply_adds, w.other_operations) for w in code.work]
    assert work == [("base", weights.size, 0), ("base on %c", weights.size, 0)]
    x = np.arange(48.0)[None]
    y, z = native(text, [[True], x, -x], 1).outputs
    assert y.tolist() == (-z).tolist() == (2 * x @ weights.T).tolist()


def test_each_case_of_a_carrier_is_counted_apart():
    work = {
        w.clock: w.multiply_adds for w in lusc.load(ROOT / "samples/experts.mlir").compile().work
    }
    assert [work[f"base on %chosen = {n}"] for n in range(8)] == [96 * 128] * 8


GATED = """
!v = tensor<16xf32>
lus.node @gated(%c: i1, %x: !v) -> (%y: !v) {
  %s = lus.when %c %x : !v
  %d = lus.composite "dot"(%s, %s) {spec = "i,j->i"} : (!v, !v) -> !v
  %y = lus.current %c %x %d : !v
  lus.yield(%y : !v)
}
lus.node @thinned(%c: i1, %x: !v) -> (%y: !v) {
  %odd = lus.kperiodic "(01)"
  %y = lus.instance @gated(%odd, %x) : (i1, !v) -> !v
  lus.yield(%y : !v)
}
lus.node @twice(%c: i1, %x: !v) -> (%y: !v) {
  %odd = lus.kperiodic "(01)"
  %once = lus.instance @gated(%odd, %x) : (i1, !v) -> !v
  %again = lus.instance @gated(%odd, %once) : (i1, !v) -> !v
  %y = arith.select %c, %once, %again : !v
  lus.yield(%y : !v)
}
"""
SQUARE = '%y = lus.composite "dot"(%s, %s) {spec = "i,j->i"} : (!v, !v) -> !v'


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        (
            "%z = lus.instance @gated(%b, %x) : (i1, !v) -> !v\n%s = lus.when %c %z : !v",
            {"base on %b": 256, "base on %c": 256},
        ),
        (
            "%z = lus.instance @gated(%b, %x) : (i1, !v) -> !v\n%s = lus.when %b %z : !v",
            {"base on %b": 512},
        ),
        (
            """%z = lus.instance @thinned(%b, %x) : (i1, !v) -> !v
            %s = lus.instance @twice(%b, %z) : (i1, !v) -> !v""",
            {"base": 256, "base on %odd of @thinned": 256, "base on %odd of @twice": 512},
        ),
        (
            """%j = lus.kperiodic "(10)"
            %early = lus.when %c %x : !v
            %z = lus.instance @gated(%j, %early) : (i1, !v) -> !v
            %held = lus.current %c %x %z : !v
            %between = math.exp %held : !v
            %late = lus.when %c %between : !v
            %s = lus.when %j %late : !v""",
            {"base on %c": 0, "base on %c on %j": 512},
        ),
    ],
    ids=["two clocks of one name", "two names of one clock", "inner carriers", "two guards"],
)
def test_each_clock_has_one_row_under_its_outermost_name(lines, rows):
    main = node({"c": "i1", "b": "i1", "x": "!v"}, {"y": "!v"}, [lines, SQUARE])
    work = lusc.loads(GATED + main).compile("main", target="portable").work
    assert sorted((w.clock, w.multiply_adds) for w in work) == sorted(({"base": 0} | rows).items())


def test_no_function_is_left_unused():
    """The rig makes the warning about one an error."""
    text = node(
        {"a": "tensor<i8>", "b": "tensor<1xi8>", "x": "tensor<8x7xf32>"},
        {"y": "tensor<1xi32>", "z": "tensor<7xf32>"},
        [
            '%y = lus.composite "dot"(%a, %b) {spec = ",a->a"} : (tensor<i8>, tensor<1xi8>) -> tensor<1xi32>',
            "%w = arith.constant dense<1.0> : tensor<7x7x8xf32>",
            '%z = lus.composite "dot"(%w, %x) {spec = "cba,ab->b"} : (tensor<7x7x8xf32>, tensor<8x7xf32>) -> tensor<7xf32>',
        ],
    )
    y, z = native(text, [[-3], [[100]], np.ones((1, 8, 7))], 1).outputs
    assert (y.tolist(), z.tolist()) == ([[-300]], [[56] * 7])


@pytest.mark.parametrize("type", ["i8", "i32", "i64", "f16", "f32", "f64"])
def test_a_table_of_constants_keeps_its_extremes(type):
    dtype = np.dtype(f"{'int' if type[0] == 'i' else 'float'}{type[1:]}")
    limits = np.iinfo(dtype) if type[0] == "i" else np.finfo(dtype)
    others = [0, -1] if type[0] == "i" else [limits.tiny, -0.0, 1 / 3, np.inf, -np.inf, np.nan]
    table = np.array([limits.min, limits.max, *others], dtype)
    tensor = f"tensor<{table.size}x{type}>"
    lines = [
        f'%table = arith.constant dense<"0x{table.tobytes().hex()}"> : {tensor}',
        f"%y = tensor.extract %table[%at] : {tensor}",
    ]
    text = node({"at": "index"}, {"y": type}, lines)
    (y,) = native(text, [range(table.size)], table.size, target="portable").outputs
    assert y.tobytes() == table.tobytes()
