"""The programs that the fuzzer starts from, each with the folder that its paths start from."""

import re
from functools import cache

from lus.text.printer import to_text
from lusc.pipeline import check_text
from tests.lus.upstream import corpus
from tests.support import ROOT

_STATEMENT = re.compile(r"^  (?![ }^]|case|default)", re.M)


def _without_comments(text):
    return re.sub(r"^ *//.*\n", "", text, flags=re.M)


def _statements():
    """Each statement of ops.mlir in a function of its own, where an edit is sure to hit it."""
    text = _without_comments(corpus.handwritten())
    shared = "".join(re.findall(r"^(?:#|func.func private @external).*\n", text, re.M))
    for head, body in re.findall(r"^(func.func @.*\))(?: -> .*)? \{\n((?:  .*\n)*)", text, re.M):
        for statement in _STATEMENT.split(body)[1:-1]:
            arguments = re.findall(r"%\w+: \S+(?=, | \{|\)$)", head)
            used = [x for x in arguments if re.search(rf"{x.partition(':')[0]}\b", statement)]
            preamble = shared * bool(re.search("#row|#traits|@external", statement))
            yield f"{preamble}func.func @f({', '.join(used)}) {{\n  {statement}  return\n}}"


def _with_generic_forms(programs):
    for text, folder in programs:
        yield text, folder
        if (checked := check_text(text, folder=folder)).ok:
            yield to_text(checked.module, generic=True), folder


def _files(folder):
    paths = sorted((ROOT / folder).rglob("*.mlir"))
    return [(_without_comments(path.read_text()), path.parent) for path in paths]


@cache
def seeds(group):
    if group == "upstream":
        texts = [
            *_statements(),
            *list(corpus.elementwise())[::6],
            *list(corpus.named_linalg())[::4],
        ]
        programs = [(text, ROOT) for text in texts]
    else:
        programs = _files(group)
    return list(_with_generic_forms(programs))
