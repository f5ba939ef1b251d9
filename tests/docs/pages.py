"""Runs the examples of a Markdown page, top to bottom, in the current folder.

| Fence | What happens |
|---|---|
| any, with `file=NAME` or a first line such as `// NAME` | it is written to that file |
| `mlir`, `lustre` | it must pass `lusc check`, unless the fence says `fragment` |
| `console` | each `$ command` runs and must print what is shown; `...` matches anything |
| `python`, `pycon` | it runs, or is a doctest, in the page's one namespace |
| `sh` | it does not run, but `lusc` lines must parse and `make` targets must exist |

`needs=PROGRAM,…` on a fence names the outside programs that it calls.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from markdown_it import MarkdownIt

from lusc.cli.main import main, parse_arguments
from tests.cli import lusc, text_stream, written
from tests.support import ROOT, tool

FILE_COMMENT = re.compile(r"(?://|--|#|/\*) ([\w./-]+\.\w+)(?: \*/)?\n")
SHELL_SYNTAX = re.compile(r"[|<>;&*$`]")
ASKS_STATUS = "echo $?"


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    options: dict
    text: str

    @property
    def file(self):
        comment = FILE_COMMENT.match(self.text)
        return self.options.get("file") or (comment and comment[1])


def blocks_of(markdown):
    for token in MarkdownIt().parse(markdown):
        if token.type == "fence":
            language, *words = token.info.split() or [""]
            options = dict(word.partition("=")[::2] for word in words)
            yield Block(token.map[0] + 1, language, options, token.content)


def run_page(markdown, name="page"):
    namespace = {"__name__": "__main__"}
    for block in blocks_of(markdown):
        try:
            _run_block(block, namespace)
        except Exception as error:
            error.add_note(f"in the block at {name}:{block.line}")
            raise


def _run_block(block, namespace):
    for program in filter(None, block.options.get("needs", "").split(",")):
        tool(program)
    if block.file:
        Path(block.file).parent.mkdir(parents=True, exist_ok=True)
        Path(block.file).write_text(block.text, encoding="utf-8")
    elif block.language in RUNNERS and "fragment" not in block.options:
        RUNNERS[block.language](block.text, namespace)


def _check_program(name, text, _):
    Path(name).write_text(text, encoding="utf-8")
    lusc("check", name, status=0)


def _run_python(text, namespace):
    exec(compile(text, "<example>", "exec"), namespace)


def _run_doctest(text, namespace):
    test = doctest.DocTestParser().get_doctest(text, namespace, "example", None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    report = []
    failed, _ = runner.run(test, out=report.append, clear_globs=False)
    assert not failed, "".join(report)
    namespace.update(test.globs)


def steps_of(text):
    """The commands of a `console` block, each with the output that is shown for it."""
    assert text.startswith("$ "), "a console block starts with `$ `"
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M)


def _run_console(text, _):
    steps, status = steps_of(text), 0
    for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", "")], strict=True):
        status, output = (0, f"{status}\n") if command == ASKS_STATUS else execute(command)
        assert matches(shown, output), f"$ {command}\n--- shown\n{shown}--- printed\n{output}"
        may_fail = "error" in shown or following == ASKS_STATUS
        assert status == 0 or may_fail, f"$ {command}\nexit status {status}\n{output}"


def execute(command):
    """The exit status, and both output streams as a terminal would interleave them."""
    command = command.replace("\\\n", " ")
    if command.startswith("lusc ") and not SHELL_SYNTAX.search(command):
        stream = text_stream()
        with redirect_stdout(stream), redirect_stderr(stream):
            status = main(shlex.split(command, comments=True)[1:])
        return status, written(stream)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", command],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    return done.returncode, done.stdout


def matches(shown, output):
    pattern = "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + r"\n"
        for line in shown.strip("\n").splitlines()
    )
    printed = "".join(line.rstrip() + "\n" for line in output.strip("\n").splitlines())
    return re.fullmatch(pattern, printed) is not None


def _inspect_commands(text, _):
    for line in text.replace("\\\n", " ").splitlines():
        for command in re.split(r"\|\|?|&&|;", line.partition(" #")[0]):
            if re.match(r"\s*(lusc|make) ", command):
                program, *arguments = shlex.split(re.split(r"\s\d?[<>]", command)[0])
                (_parses if program == "lusc" else _targets_exist)(arguments)


def _parses(arguments):
    try:
        parse_arguments(arguments)
    except SystemExit as stop:
        assert stop.code == 0, f"lusc refuses the arguments {arguments}"


def _targets_exist(arguments):
    folder = arguments[arguments.index("-C") + 1] if "-C" in arguments else "."
    rules = re.findall(r"^([^\s:=#][^:=\n]*):(?!=)", (ROOT / folder / "Makefile").read_text(), re.M)
    for word in arguments:
        if "=" not in word and not word.startswith("-") and word != folder:
            assert word in " ".join(rules).split(), f"make has no target {word}"


RUNNERS = {
    "mlir": partial(_check_program, "example.mlir"),
    "lustre": partial(_check_program, "example.lus"),
    "python": _run_python,
    "pycon": _run_doctest,
    "console": _run_console,
    "sh": _inspect_commands,
}
