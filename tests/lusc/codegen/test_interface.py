"""The header, the names in it, and the routines that a user supplies."""

import numpy as np
import pytest

import lusc
from lus.diagnostics import Code, Error
from lusc.codegen import names, targets
from tests.lusc.codegen.rig import HOST, assert_agrees, native
from tests.machines import run
from tests.support import ROOT, tool

HOSTILE = r"""
func.func private @int(i32) -> i32
func.func private @state(i32) -> i32
func.func private @v_0(i32) -> i32
func.func private @exp(i32) -> i32
func.func private @"a.b"(i32) -> i32
func.func private @a_b(i32) -> i32
func.func private @lus_cycles(i32) -> i32
func.func private @sqrtf(f32) -> f32
lus.node @"*/ 9??/"(%int: i32, %a.b: i32, %a_b: i32, %state: f32, %__LINE__: i1) -> (%done: i32, %cycles: f32) {
  %0 = func.call @int(%int) : (i32) -> i32
  %1 = func.call @state(%0) : (i32) -> i32
  %2 = func.call @v_0(%1) : (i32) -> i32
  %3 = func.call @exp(%2) : (i32) -> i32
  %4 = func.call @"a.b"(%3) : (i32) -> i32
  %5 = func.call @a_b(%4) : (i32) -> i32
  %6 = func.call @lus_cycles(%5) : (i32) -> i32
  %7 = arith.divsi %6, %a.b : i32
  %8 = arith.subi %7, %a_b : i32
  %9 = func.call @sqrtf(%state) : (f32) -> f32
  lus.yield(%8 : i32, %9 : f32)
}
"""


def test_any_name_is_safe():
    program = lusc.loads(HOSTILE, name='"quoted" ??= é\\.mlir')
    symbols = [external.symbol for external in program.compile().externals]
    assert symbols == [
        "int_",
        "state",
        "v_0",
        "exp_",
        "a_b",
        "a_b_2",
        "external_lus_cycles",
        "sqrtf",
    ]
    c = "".join(
        f"int32_t {s}(int32_t x) {{ return 10 * x + {n}; }}\n" for n, s in enumerate(symbols[:-1])
    )
    outcome = native(program, [[1, 1], [2, 0], [3, 3], [16, 0], [0, 0]], 2, "portable", c=c)
    assert [output[0] for output in outcome.outputs] == [10123456 // 2 - 3, 4]
    assert outcome.message.startswith('"quoted" ??= é\\.mlir:')


@pytest.mark.parametrize("name, prefix", [("main", "main"), ("a.b", "a_b"), ("9", "node_9"), ("math", "node_math"), ("_x", "node_x"), ("é", "node"), ("lus", "node_lus")])  # fmt: skip
def test_a_node_names_its_files_and_functions(name, prefix):
    assert names.prefix(name) == prefix


EVERY_KIND = """
func.func private @split(tensor<2xf32>, complex<f32>, f16) -> (f32, tensor<f32>, complex<f32>)
func.func private @tick()
lus.node @tally(%x: i32) -> (%total: i32, %ticks: i32) attributes {state_bytes = 16}
lus.node @main(%on: i1, %r: i1, %x: i32, %v: tensor<2xf32>, %z: complex<f32>, %h: f16, %e: tensor<0xi8>)
    -> (%a: f32, %b: tensor<f32>, %w: complex<f32>, %total: i32, %ticks: i32, %same: tensor<0xi8>) {
  %a, %b, %w = func.call @split(%v, %z, %h) : (tensor<2xf32>, complex<f32>, f16) -> (f32, tensor<f32>, complex<f32>)
  func.call @tick() : () -> ()
  func.call @tick() : () -> ()
  %s = lus.when %on %x : i32
  %total, %ticks = lus.instance @tally(%s) every %r : (i32) -> (i32, i32)
  lus.yield(%a : f32, %b : tensor<f32>, %w : complex<f32>, %total : i32, %ticks : i32, %e : tensor<0xi8>)
}"""

SUPPLIED = """
struct tally { double total; void *self; };
static int32_t ticks;
void tick(void) { ticks++; }
void split(const float *v, const float *z, uint16_t h, float *a, float *b, float *w) {
  *a = v[0] + h; *b = v[1]; w[0] = z[1]; w[1] = z[0];
}
void tally_reset(void *state) { struct tally *t = state; t->total = 100; t->self = state; }
void tally_step(void *state, int32_t x, int32_t *total, int32_t *seen) {
  struct tally *t = state;
  *total = (int32_t)(t->total += x);
  *seen = t->self == state ? ticks > 0 : -1;
}
"""


@pytest.mark.parametrize("target", [HOST, "portable"])
def test_externals_get_their_values_and_an_aligned_state_that_stays_put(target):
    on, reset = [1, 1, 0, 1], [0, 0, 1, 0]
    inputs = [on, reset, [1, 2, 3, 4], [[1, 2]] * 4, [3 + 4j] * 4, [1.0] * 4, np.zeros((4, 0))]
    a, b, w, total, stays, _ = native(
        EVERY_KIND, inputs, 4, target, sanitize=True, c=SUPPLIED
    ).outputs
    assert (a[0], b[0], w[0]) == (1 + 0x3C00, 2, 4 + 3j)
    assert total.tolist() == [101, 103, 104] and stays.tolist() == [1, 1, 1]


def test_an_external_is_called_once_a_tick_even_if_unused():
    text = """func.func private @note(i32) -> i32
    lus.node @main(%on: i1, %x: i32) -> (%y: i32) {
      %s = lus.when %on %x : i32
      %0 = func.call @note(%s) : (i32) -> i32
      %1 = func.call @note(%s) : (i32) -> i32
      lus.yield(%x : i32) }"""
    seen = []
    instance = lusc.loads(text).instantiate(
        backend="native", externals={"note": lambda x: seen.append(int(x)) or 0}
    )
    instance.run({"on": [True, False, True], "x": [1, 2, 3]})
    assert seen == [1, 1, 3, 3]


SOFTMAX = '%{0} = lus.composite "softmax"(%{1}) {{axis = 0}} : (tensor<{2}xf32>) -> tensor<{2}xf32>'


def test_a_kernel_stands_in_for_a_composite():
    text = f"""lus.node @main(%x: tensor<2xf32>) -> (%y: tensor<2xf32>) {{
      {SOFTMAX.format("s", "x", 2)} {SOFTMAX.format("y", "s", 2)} lus.yield(%y : tensor<2xf32>) }}"""
    c = "void mine(const float *x, float *y) { y[0] = 2 * x[1]; y[1] = x[0]; }"
    (y,) = native(text, [[[1, 5]]], 1, c=c, kernels={"softmax": "mine"}).outputs
    assert y.tolist() == [[2, 10]]


@pytest.mark.parametrize(
    "kernels, code",
    [({"softmax": "mine"}, Code.UNSUPPORTED), ({"sofmax": "mine"}, Code.UNDEFINED), ({"softmax": "f();"}, Code.INPUT),
     ({"softmax": "main_step"}, Code.INPUT), ({"softmax": "MAIN_RAM_BYTES"}, Code.INPUT)],
)  # fmt: skip
def test_a_kernel_that_cannot_be_used_is_an_error(kernels, code):
    text = f"""lus.node @main(%a: tensor<2xf32>, %b: tensor<3xf32>) -> (%y: tensor<2xf32>, %z: tensor<3xf32>) {{
      {SOFTMAX.format("y", "a", 2)} {SOFTMAX.format("z", "b", 3)} lus.yield(%y : tensor<2xf32>, %z : tensor<3xf32>) }}"""
    with pytest.raises(Error) as caught:
        lusc.loads(text).compile(kernels=kernels)
    assert caught.value.diagnostics[0].code == code


def test_headers_are_cplusplus_and_state_their_size(tmp_path):
    source = "#include <cmath>\n"
    for text in (HOSTILE, EVERY_KIND):
        code = lusc.loads(text).compile()
        (tmp_path / f"{code.name}.h").write_text(code.header)
        source += f'#include "{code.name}.h"\n' * 2
        source += f"static_assert(sizeof({code.name}_state) == {code.ram_bytes});\n"
    (tmp_path / "use.cpp").write_text(source)
    run(
        [
            tool("g++"),
            "-std=c++17",
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            "-fsyntax-only",
            tmp_path / "use.cpp",
        ]
    )


def test_cortex_m4_code_needs_no_heap_no_globals_and_little_stack(tmp_path):
    code = lusc.load(ROOT / "samples/speech_gate.lus").compile(target="cortex-m4")
    (tmp_path / f"{code.name}.h").write_text(code.header)
    (tmp_path / "node.c").write_text(code.source)
    strict = [
        "-std=c99",
        "-O2",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Wdouble-promotion",
        "-Wstack-usage=512",
        "-Werror",
    ]
    run(
        [tool("arm-none-eabi-gcc"), *targets.target("cortex-m4").flags, *strict, "-c", "node.c"],
        cwd=tmp_path,
    )
    symbols = [
        line.split()[-2:]
        for line in run([tool("arm-none-eabi-nm"), "node.o"], cwd=tmp_path).decode().splitlines()
    ]
    assert {kind.upper() for kind, _ in symbols} <= {"T", "R", "U"}
    assert not [name for _, name in symbols if "alloc" in name]


def test_ports_on_subclocks_are_packed_by_tick():
    text = """lus.node @main(%d: i1, %x: tensor<2xi32>, %c: i1, %unused: f32) -> (%y: tensor<2xi32>, %n: i1)
        clock { lus.on_clock ((base on %c, base on %c on not %d, base, base on %c) -> (base on %c on not %d, base on %c)) } {
      %zero = arith.constant dense<0> : tensor<2xi32>
      %y = lus.fby %zero %x : tensor<2xi32>
      lus.yield(%y : tensor<2xi32>, %d : i1) }"""
    inputs = [[0, 1, 0, 0], [[1, 2], [3, 4], [5, 6]], [1, 0, 1, 1, 0, 1, 0], [0] * 4]
    y, _ = assert_agrees(text, inputs, 7, target="portable", sanitize=True)
    assert y.tolist() == [[0, 0], [1, 2], [3, 4]]


def test_the_same_program_gives_the_same_text():
    first, second = (lusc.load(ROOT / "samples/pitch_shifter.lus").compile() for _ in range(2))
    assert (first.header, first.source) == (second.header, second.source)


def test_a_view_of_an_absent_input_is_not_read_for_an_external():
    text = """lus.node @peek(%c: i1, %x: tensor<2xi32>) -> (%y: i32) clock { lus.on_clock ((base, base on %c) -> (base)) }
    lus.node @main(%c: i1, %x: tensor<4xi32>) -> (%y: i32) {
      %odd = tensor.extract_slice %x[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
      %y = lus.instance @peek(%c, %odd) : (i1, tensor<2xi32>) -> (i32)
      lus.yield(%y : i32) }"""
    c = """void peek_reset(void *state) { (void)state; }
    void peek_step(void *state, bool c, const int32_t *x, int32_t *y) { *y = c && !state ? x[0] + x[1] : -1; }"""
    outcome = native(text, [[1, 0], [[1, 2, 3, 4]]], 2, "portable", sanitize=True, c=c)
    assert outcome.outputs[0].tolist() == [6, -1]
