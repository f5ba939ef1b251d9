"""Finds the programs under a folder, and reports each place where one might have been missed."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from lus.diagnostics import Code, Diagnostic, Severity, Span

_PROGRAMS = (".mlir", ".lus")
_FILE_SUFFIX = re.compile(r"\.[A-Za-z]+")


def matches_any(path: Path, patterns: Sequence[str]) -> bool:
    """Whether the path ends as one of the glob patterns does. `**` is any number of folders."""
    parts = path.absolute().parts
    return any(_ends_with(parts, Path(pattern).parts) for pattern in patterns if pattern)


def _ends_with(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    starts = {len(parts)}
    for glob in reversed(pattern):
        if glob == "**":
            starts = set(range(max(starts, default=-1) + 1))
        else:
            starts = {n - 1 for n in starts if n and fnmatchcase(parts[n - 1], glob)}
    return bool(starts)


def programs_in(root: Path, excluded: Sequence[str] = ()) -> Iterator[Path | Diagnostic]:
    """The programs that are not hidden or `excluded`, and what kept a part from being read.

    Links are followed last, so a folder that has several names is read once, under its own.
    """
    pending = deque([root])
    seen: set[str] = set()
    while pending:
        folder = pending.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        except OSError as failure:
            yield _problem(folder, f"cannot read this folder: {failure.strerror}")
            continue
        subfolders: list[Path] = []
        for path in entries:
            if matches_any(path, excluded):
                continue
            try:
                mode = path.stat().st_mode
            except OSError as failure:
                yield _unreachable(path, failure)
                continue
            if stat.S_ISDIR(mode):
                (pending if path.is_symlink() else subfolders).append(path)
            elif path.suffix in _PROGRAMS:
                # Opening a pipe would wait for ever.
                yield path if stat.S_ISREG(mode) else _problem(path, "this is no regular file")
        pending.extendleft(reversed(subfolders))


def _unreachable(path: Path, failure: OSError) -> Diagnostic:
    """Reports a path that cannot be read: as an error, unless it names another kind of file."""
    is_link = os.path.islink(path)  # noqa: PTH114 (never raises)
    message = f"cannot {'follow this link' if is_link else 'read this'}: {failure.strerror}"
    is_other_file = path.suffix not in _PROGRAMS and _FILE_SUFFIX.fullmatch(path.suffix)
    return _problem(path, message, Severity.WARNING if is_other_file else Severity.ERROR)


def _problem(path: Path, message: str, severity: Severity = Severity.ERROR) -> Diagnostic:
    return Diagnostic(Code.INPUT, message, Span(str(path)), severity=severity)
