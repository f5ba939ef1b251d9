"""Mutated programs end in a result or a located error, and MLIR accepts every result.

LUSC_LONG=1 tries a hundred times as many. A failure shows the mutant: add it to regressions.txt.
"""

import os
import re
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from tests.fuzz.mutations import mutate, scramble
from tests.fuzz.seeds import seeds
from tests.fuzz.sweeps import sweeps
from tests.fuzz.trial import lowered_or_refused
from tests.lus.upstream.texts import accepted_by_mlir

SCALE = 100 if os.environ.get("LUSC_LONG") else 1
REGRESSIONS = re.findall(
    r"^----- (accepted|refused): (.*)\n((?:(?!-----).*\n)*)",
    Path(__file__).with_name("regressions.txt").read_text(),
    re.M,
)


def mutants(group, count, start=0):
    programs = seeds(group)
    for number in range(start, start + count):
        random = Random(f"{group} {number}")
        (text, folder), (other, _) = random.choices(programs, k=2)
        yield mutate(random, text, other), folder


def words(count, start=0):
    for number in range(start, start + count):
        random = Random(number)
        word = scramble(random, random.choice(["(01)", "00(101)", "1^3 0(0^159 1)"]))
        yield (
            f'lus.node @main() -> (i1) {{\n %c = lus.kperiodic "{word}"\n lus.yield(%c : i1)\n}}',
            ".",
        )


def specs(count, start=0):
    for number in range(start, start + count):
        random = Random(number)
        spec = scramble(random, random.choice(["mk,kn->mn", "bk,bk->bk", "...k,k...", "km,kn->nm"]))
        type = "tensor<2x2xf32>"
        dot = f'lus.composite "dot"(%x, %x) {{spec = "{spec}"}} : ({type}, {type}) -> {type}'
        yield (
            f"lus.node @main(%x: {type}) -> ({type}) {{\n %y = {dot}\n lus.yield(%y : {type})\n}}",
            ".",
        )


def is_all_verified(lowered):
    """MLIR knows ops of these dialects that we carry through unverified, such as `linalg.pack`."""
    return not re.search(
        r'"(?:arith|math|complex|tensor|linalg|scf|func|cf|builtin|test)\.(?!use)', lowered
    )


def try_all(programs):
    accepted = {}
    for text, folder in programs:
        try:
            lowered = lowered_or_refused(text, folder)
        except BaseException as fault:
            fault.add_note(f"The mutant:\n{text}")
            raise
        if lowered is not None:
            accepted[lowered] = text
    return accepted


def expect_mlir_to_accept(accepted):
    texts = list(filter(is_all_verified, accepted))
    for start in range(0, len(texts), 500):
        batch = texts[start : start + 500]
        for lowered, verdict in zip(batch, accepted_by_mlir(batch), strict=True):
            assert verdict, f"mlir-opt refuses what we make of:\n{accepted[lowered]}"


@pytest.mark.parametrize(("group", "count"), [("upstream", 1200), ("tests", 600), ("samples", 40)])
def test_programs(group, count):
    accepted = try_all(mutants(group, count * SCALE))
    assert len(accepted) > count / 40, "the mutants hardly get past the checker"
    expect_mlir_to_accept(accepted)


@pytest.mark.parametrize("programs", [words, specs])
def test_small_languages(programs):
    accepted = try_all(programs(200 * SCALE))
    assert accepted
    expect_mlir_to_accept(accepted)


def test_sweeps():
    expect_mlir_to_accept(try_all(islice(sweeps(), 0, None, 100 // SCALE)))


def test_regressions():
    accepted = {}
    for verdict, title, text in REGRESSIONS:
        found = try_all([(text, ".")])
        assert bool(found) == (verdict == "accepted"), title
        accepted |= found
    expect_mlir_to_accept(accepted)
