"""No text gives a traceback, and what checks can be lowered."""

import os
import random
import re

from lusc import pipeline
from tests.lusc.lustre.sources import checked
from tests.lusc.lustre.test_streams import GUARDED
from tests.lusc.lustre.test_syntax import KEYWORDS
from tests.lusc.lustre.test_tensors import CASES, INPUTS, type_of
from tests.support import ROOT

TRIALS = 4000 if os.environ.get("LUSC_LONG") else 150
SIGNS = [*'()[]{};:,=|^#@-"\0é', "<<", ">>", "(*", "..", "->"]
NUMBERS = ["0", "1", "-1", "0.0", "1e999", "100000", "9" * 30, "[1, 2]", "true", "(1, 2)"]


def words_of(text):
    return re.findall(
        r'"[^"\n]*"|\w+(?:\.\d+)?|<<|>>|->|=>|<>|:=|\.\.|\S', re.sub("--.*", "", text)
    )


def mutated(text, rng, spare=()):
    words = words_of(text)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = rng.randrange(len(words))
        kin = [word for word in (*words, *spare) if word[0].isalnum() == words[at][0].isalnum()]
        others = [rng.choice(each) for each in (KEYWORDS, SIGNS, NUMBERS, kin, kin, kin, kin)]
        words[at] = rng.choice([*others, " ", f"{words[at]} {words[at]}"])
    return " ".join(words)


def survives(text):
    result = checked(text)
    for diagnostic in result.diagnostics:
        assert not re.search(r"lus\.|arith\.|tensor[<.]|linalg|unnamed", diagnostic.message), text
    if result.ok:
        pipeline.lower(result.module)
    return result.ok


def test_mutated_programs():
    seeds = [GUARDED, *(path.read_text() for path in sorted(ROOT.glob("samples/*.lus")))]
    rng = random.Random(0)
    assert {survives(mutated(rng.choice(seeds), rng)) for _ in range(TRIALS)} == {True, False}


def test_mutated_expressions():
    inputs = "; ".join(f"{name}: {type_of(x)}" for name, x in INPUTS.items())
    spare = [word for text in CASES for word in words_of(text)]
    rng = random.Random(0)
    verdicts = set()
    for _ in range(TRIALS):
        text, y = rng.choice(list(CASES.items()))
        body = mutated(text, rng, spare)
        verdicts.add(survives(f"node f({inputs}) returns (y: {type_of(y)}) let y = {body}; tel"))
    assert verdicts == {True, False}
