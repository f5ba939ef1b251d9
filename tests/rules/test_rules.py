"""Each rule of the language is a small program that states what must come of it.

    // error: CODE, // warning: CODE      one line for each diagnostic, in order
    // here                               ends a line on which one may be reported
    // signature NODE: (…) -> (…)         the clocks that `lusc check` gives the node
    // in PORT: …, // out PORT: …         a value a cycle; T, F, or _ for absent
    // stops: CODE                        the run ends with this error
    // tolerance: 1e-5                    absolute, for floats

A program with a diagnostic has the rendered text beside it, as `.stderr`. To rewrite those, run
with LUSC_UPDATE_SNAPSHOTS=1, and then read the diff.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.cli import lusc
from tests.support import tool

WORDS = {"_": None, "T": True, "F": False}


@dataclass(frozen=True)
class Rule:
    path: Path
    text: str

    def says(self, directive):
        return re.findall(rf"^// {directive}: (.*)", self.text, re.M)

    def trace(self, side):
        columns = {
            port: [WORDS[word] if word in WORDS else json.loads(word) for word in words.split()]
            for port, words in self.says(rf"{side} (\S+)")
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


PATHS = sorted(Path(__file__).parent.glob("*/*.mlir"))
RULES = [Rule(path, path.read_text()) for path in PATHS if path.parent.name != "included"]


def each_rule(*directives):
    chosen = [rule for rule in RULES if not directives or any(map(rule.says, directives))]
    return pytest.mark.parametrize("rule", chosen, ids=lambda rule: rule.path.stem)


@each_rule()
def test_verdict(rule):
    errors = rule.says("error")
    report = json.loads(lusc("check", rule.path, "--format", "json", status=int(bool(errors))).out)
    found = [d for d in report["diagnostics"] if d["severity"] == "error" or not errors]
    assert [d["code"] for d in found] == (errors or rule.says("warning"))

    marked = {n for n, line in enumerate(rule.text.splitlines(), 1) if line.endswith("// here")}
    assert not marked or {d["line"] for d in found} <= marked
    for name, signature in rule.says(r"signature (\w+)"):
        node = next(node for node in report["nodes"] if node["name"] == name)
        assert f"({', '.join(node['inputs'])}) -> ({', '.join(node['outputs'])})" == signature


@each_rule("error", "warning")
def test_message(rule, monkeypatch):
    monkeypatch.chdir(rule.path.parent)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    message = lusc("check", rule.path.name).err.rpartition("\nchecked 1 file")[0]
    snapshot = rule.path.with_suffix(".stderr")
    if os.environ.get("LUSC_UPDATE_SNAPSHOTS"):
        snapshot.write_text(message, encoding="utf-8")
    assert message == snapshot.read_text(encoding="utf-8")


def run(rule, backend, status):
    rows = "".join(json.dumps(row) + "\n" for row in rule.trace("in"))
    source = ["--input", "-"] if rows else ["--cycles", len(rule.trace("out"))]
    arguments = ["--backend", backend, "--format", "jsonl"]
    return lusc("run", rule.path, *source, *arguments, stdin=rows, status=status)


def is_close(got, wanted, tolerance):
    if isinstance(wanted, list):
        return all(is_close(*pair, tolerance) for pair in zip(got, wanted, strict=True))
    if wanted is None or isinstance(wanted, bool):
        return got is wanted
    return got is not None and abs(got - wanted) <= tolerance


@pytest.mark.parametrize("backend", ["reference", "native"])
@each_rule(r"out \S+")
def test_trace(rule, backend):
    tolerance = float(next(iter(rule.says("tolerance")), 1e-5))
    rows = map(json.loads, run(rule, backend, status=0).out.splitlines())
    for cycle, (row, wanted) in enumerate(zip(rows, rule.trace("out"), strict=True)):
        for port, value in wanted.items():
            assert is_close(row.get(port), value, tolerance), f"cycle {cycle}, %{port}: {row}"


@pytest.mark.parametrize("backend", ["reference", "native"])
@each_rule("stops")
def test_stop(rule, backend):
    assert f"error[{rule.says('stops')[0]}]" in run(rule, backend, status=1).err


@pytest.mark.parametrize("form", [[], ["--generic"]], ids=["custom", "generic"])
def test_mlir_accepts_every_lowered_text(form):
    texts = [lusc("lower", r.path, *form, status=0).out for r in RULES if not r.says("error")]
    assert all("main_step" in text for text in texts)
    command = [tool("mlir-opt-22"), "--split-input-file", "--allow-unregistered-dialect"]
    done = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
