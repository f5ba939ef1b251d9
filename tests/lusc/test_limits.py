"""Past a limit the answer is a quick `limit` error. Each command runs under a cap."""

import os
import resource
import subprocess
import sys

import pytest

MEMORY_CAP = 1536 * 2**20
CPU_SECONDS_CAP = 30


def capped(tmp_path, text, command, *options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))

    (path := tmp_path / "program.mlir").write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "lusc", command, path, *options],
        capture_output=True,
        text=True,
        preexec_fn=cap,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=False,
    )
    assert "Traceback" not in done.stderr
    return done


def assert_limit(done):
    assert done.returncode == 1
    assert (done.stdout + done.stderr).count("error[limit]") == 1


def hierarchy(levels, leaf, copies=1, how=""):
    """@main is `levels` instances above `leaf`, which defines %y from %x."""
    text = f"lus.node @n0(%x: i32) -> (i32) {{\n{leaf}\nlus.yield(%y : i32) }}\n"
    for level in range(1, levels + 1):
        name = "main" if level == levels else f"n{level}"
        text += f"lus.node @{name}(%v0: i32) -> (i32) {{\n"
        for n in range(copies):
            text += f"%v{n + 1} = lus.instance {how} @n{level - 1}(%v{n}) : (i32) -> i32\n"
        text += f"lus.yield(%v{copies} : i32) }}\n"
    return text


STATEFUL, STATELESS = "%y = lus.fby %x %x : i32", "%y = arith.addi %x, %x : i32"
ONE_CYCLE = ("--cycles", "1")


def feeding(tmp_path, backend):
    (feed := tmp_path / "in.jsonl").write_text('{"v0": 3}\n')
    return "--input", feed, "--format", "jsonl", "--backend", backend


@pytest.mark.parametrize(("leaf", "how"), [(STATEFUL, ""), (STATELESS, "inline")])
def test_lowering_a_hierarchy_that_doubles_40_times(tmp_path, leaf, how):
    assert_limit(capped(tmp_path, hierarchy(40, leaf, 2, how), "lower"))


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_running_a_hierarchy_that_doubles_40_times(tmp_path, backend):
    assert_limit(capped(tmp_path, hierarchy(40, STATELESS, 2), "run", *feeding(tmp_path, backend)))


def test_checking_such_a_hierarchy_stays_modular(tmp_path):
    assert capped(tmp_path, hierarchy(40, STATEFUL, 2), "check").returncode == 0


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_instances_200_deep_run(tmp_path, backend):
    done = capped(tmp_path, hierarchy(200, STATELESS), "run", *feeding(tmp_path, backend))
    assert done.stdout.replace(" ", "") == '{"out0":6}\n'


@pytest.mark.parametrize("levels", [201, 2000])
def test_instances_deeper_do_not(tmp_path, levels):
    assert_limit(capped(tmp_path, hierarchy(levels, STATELESS), "check"))


def sampled(depth, name="main", inner=""):
    """A counter on a clock `depth` deep, which is always ticking."""
    lines = [f"lus.node @{name}() -> () {{", '%c0 = lus.kperiodic "(1)"']
    for n in range(depth):
        lines += [f"%s{n} = lus.when %c{n} %c{n} : i1", f"%c{n + 1} = arith.andi %s{n}, %s{n} : i1"]
    if inner:
        lines.append(f"lus.instance @{inner}(%c{depth}) : (i1) -> ()")
    return "\n".join([*lines, "lus.yield() }\n"])


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_clocks_64_deep_run(tmp_path, backend):
    assert capped(tmp_path, sampled(64), "run", *ONE_CYCLE, "--backend", backend).returncode == 0


@pytest.mark.parametrize("depth", [65, 3000])
def test_clocks_deeper_do_not(tmp_path, depth):
    assert_limit(capped(tmp_path, sampled(depth), "check"))


def test_clock_depth_counts_after_inlining(tmp_path):
    inner = sampled(40, "inner").replace("@inner()", "@inner(%x: i1)")
    assert_limit(capped(tmp_path, inner + sampled(40, inner="inner"), "check"))


@pytest.mark.parametrize(
    "text",
    [
        "lus.node @main(%c: i1) {\n" + "scf.if %c {\n" * 5000 + "}\n" * 5000 + "lus.yield() }",
        "lus.node @main(%x: " + "tuple<" * 5000 + "i1" + ">" * 5000 + ")",
        "lus.node @main() attributes {a = " + "[" * 5000 + "]" * 5000 + "}",
    ],
    ids=["regions", "types", "attributes"],
)
def test_nesting(tmp_path, text):
    assert_limit(capped(tmp_path, text, "check"))


def delays(count, type):
    lines = [f"%zero = arith.constant dense<0.0> : {type}", "%i = arith.constant 0 : index"]
    lines += [f"%d{n} = lus.fby %zero %d{(n + 1) % count} : {type}" for n in range(count)]
    lines += [f"%y = tensor.extract %d0[%i] : {type}", "lus.yield(%y : f32) }"]
    return "\n".join(["lus.node @main() -> (f32) {", *lines])


def test_a_huge_splat_is_never_expanded(tmp_path):
    text = delays(1, "tensor<100000000000xf32>")
    assert "dense<0.0" in capped(tmp_path, text, "lower").stdout
    assert_limit(capped(tmp_path, text, "compile", "-o", tmp_path / "out"))


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_more_than_2_gib_of_state(tmp_path, backend):
    text = delays(3, "tensor<200000000xf32>")
    assert_limit(capped(tmp_path, text, "run", *ONE_CYCLE, "--backend", backend))
