"""Files are written whole or not at all.

A file is filled under a hidden name beside its place and then renamed, so a reader sees the old
content or the new. What cannot be renamed over (a pipe, a device, `/dev/stdout`) is written to
directly. Every `OSError` names the path that the user gave.
"""

import errno
import io
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

StrPath = str | os.PathLike[str]
Content = str | bytes | Sequence[memoryview]
"""Text, bytes, or bytes in pieces that are too large to join."""

_MAX_LINKS = 40


def atomic_write(path: StrPath, content: Content) -> None:
    """Writes a file whole or not at all.

    Text is written as UTF-8, with its line ends as they are.
    """
    atomic_write_all({path: content})


def atomic_write_all(contents: Mapping[Any, Content]) -> None:
    """Writes several files, given by path. None appears until all have been written."""
    with Transaction() as files:
        for path, content in contents.items():
            data = (
                content.encode(errors="backslashreplace") if isinstance(content, str) else content
            )
            files.open(path).writelines([data] if isinstance(data, bytes) else data)


def same_file(first: StrPath, second: StrPath) -> bool:
    """Whether writing one path would replace the other. Neither has to exist."""
    try:
        return Path(first).samefile(second) and Path(first).is_file()
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
    except ValueError:  # No file has a NUL in its name.
        return False


class Transaction:
    """Several files that take their places together when the `with` block ends well."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._scratch: list[BinaryIO] = []

    def open(self, path: StrPath) -> BinaryIO:
        """Opens a file of the transaction. Leave it open: the transaction closes it."""
        draft = _Draft(path)
        for other in self._drafts:
            if same_file(path, other.path):
                reason = f"this is the same file as {other.path}, which is written too"
                raise OSError(errno.EEXIST, reason, draft.path)
        self._drafts.append(draft)
        return draft.open()

    def scratch(self, path: StrPath) -> BinaryIO:
        """A nameless file for what is on its way to `path`, which has been opened.

        It lies beside that if it can, since the temporary folder is often in RAM.
        """
        from tempfile import TemporaryFile

        (draft,) = (draft for draft in self._drafts if draft.path == os.fspath(path))
        with _blaming(draft.path), TemporaryFile(dir=draft.folder) as file:
            raw = _NamedFile(os.dup(file.fileno()), draft.path, "r+")
        self._scratch.append(io.BufferedRandom(raw))
        return self._scratch[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                # A full disk may show only now, so finish every file before placing any.
                for draft in self._drafts:
                    draft.finish()
                for draft in self._drafts:
                    draft.place()
        finally:
            for draft in self._drafts:
                draft.discard()
            for file in self._scratch:
                with suppress(OSError):
                    file.close()


class _Draft:
    def __init__(self, path: StrPath) -> None:
        self.path = os.fspath(path)
        self._target = Path(os.path.realpath(path))  # a symbolic link stays one
        self._hidden: Path | None = None
        self._file: io.BufferedWriter | None = None

    @property
    def folder(self) -> Path | None:
        return self._hidden and self._hidden.parent

    def open(self) -> BinaryIO:
        with _blaming(self.path):
            self._file = io.BufferedWriter(_NamedFile(self._open_descriptor(), self.path))
        return self._file

    def _open_descriptor(self) -> int:
        if (inherited := _descriptor_behind(Path(self.path))) is not None:
            return os.dup(inherited)
        flags = os.O_WRONLY | getattr(os, "O_BINARY", 0)
        try:
            old = self._target.stat()
        except FileNotFoundError:
            old = None
        if old and not stat.S_ISREG(old.st_mode):
            return os.open(self._target, flags)
        if old and not os.access(self._target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        self._hidden = self._target.with_name(f".lusc-{os.urandom(8).hex()}.part")
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        descriptor = os.open(self._hidden, flags | os.O_CREAT | os.O_EXCL, mode)
        if old:
            with suppress(OSError, AttributeError):  # not every user or system may
                self._hidden.chmod(mode)
                os.fchown(descriptor, old.st_uid, old.st_gid)
        return descriptor

    def finish(self) -> None:
        if self._file is not None:
            with _blaming(self.path):
                self._file.close()

    def place(self) -> None:
        if self._hidden is not None:
            with _blaming(self.path):
                self._hidden.replace(self._target)
            self._hidden = None

    def discard(self) -> None:
        if self._hidden is not None:
            with suppress(OSError):
                self._hidden.unlink()
        with suppress(OSError):
            self.finish()


class _NamedFile(io.FileIO):
    """A file whose failed writes say which path they were for."""

    def __init__(self, descriptor: int, path: str, mode: str = "w") -> None:
        super().__init__(descriptor, mode)
        self.name = path

    def write(self, data: Any, /) -> int:
        with _blaming(str(self.name)):
            return super().write(data)


def _descriptor_behind(path: Path) -> int | None:
    """Finds the descriptor that a path such as `/dev/stdout` stands for.

    If that is a file, the shell may have opened it to append.
    """
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        failure.filename = path
        failure.filename2 = None
        raise
