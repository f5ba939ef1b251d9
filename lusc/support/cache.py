"""Compiled code and parser tables, kept under a digest of all that went into it.

An entry is one file that starts with its checksum and is renamed into place, so builds need no
lock. It is code that gets run, so it is read only if no other user could have written it. The cache
only ever saves time: when it cannot be read, written or trusted, the work is done again.
"""

import hashlib
import os
import shutil
import stat
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from lusc.support.ownership import is_private, is_private_folder, weak_point

CAPACITY = 2**30
"""In bytes. Beyond it, the entries that were used longest ago go."""
_SUFFIX = ".lusc"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LENGTH_BYTES = 8


def folder() -> Path:
    return Path(os.environ.get("LUSC_CACHE_DIR") or user_cache_path("lusc"))


def fetch(key: str, attachment: Path | None = None) -> bytes | None:
    """Gives an entry's content, and writes the file that was stored with it to `attachment`."""
    try:
        if not _is_trusted():
            return None
        with _open_private(folder() / (key + _SUFFIX)) as file:
            checksum = file.read(_CHECKSUM_BYTES)
            if checksum != _checksum(key, file):
                return None
            file.seek(_CHECKSUM_BYTES)
            content = file.read(int.from_bytes(file.read(_LENGTH_BYTES), "little"))
            if attachment:
                with attachment.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
    except OSError:
        return None
    return content


def store(key: str, content: bytes, attachment: Path | None = None) -> None:
    """Keeps some content, and with it a file that may be too large to hold in memory."""
    with suppress(OSError):
        if not _prepare_folder():
            return
        # Not `atomic_write`, which would follow a link and keep the mode of what it replaces.
        descriptor, draft = tempfile.mkstemp(".part", ".", folder())
        try:
            with os.fdopen(descriptor, "w+b") as file:
                file.seek(_CHECKSUM_BYTES)
                file.write(len(content).to_bytes(_LENGTH_BYTES, "little") + content)
                if attachment:
                    with attachment.open("rb") as original:
                        shutil.copyfileobj(original, file)
                file.seek(_CHECKSUM_BYTES)
                checksum = _checksum(key, file)
                file.seek(0)
                file.write(checksum)
            Path(draft).replace(folder() / (key + _SUFFIX))
        finally:
            Path(draft).unlink(missing_ok=True)
        _trim()


def work_folder() -> tempfile.TemporaryDirectory[str]:
    """A private place to build and load code: in the cache, if the temporary folder is unfit."""
    parent = Path(tempfile.gettempdir())
    with suppress(OSError):
        if _is_unfit_for_code(parent) and _prepare_folder():
            parent = folder().absolute()
    return tempfile.TemporaryDirectory(prefix="lusc-", dir=parent)


def _is_unfit_for_code(place: Path) -> bool:
    if hasattr(os, "statvfs") and os.statvfs(place).f_flag & getattr(os, "ST_NOEXEC", 0):
        return True
    return hasattr(os, "geteuid") and weak_point(place) is not None


def _is_trusted() -> bool:
    """Whether the folder is this user's alone. Warns if it is not, and raises if it is missing."""
    if not hasattr(os, "geteuid"):
        return False
    culprit = weak_point(folder())
    if culprit is None and not is_private_folder(folder()):
        culprit = folder()
    if culprit is not None:
        warnings.warn(
            f"compiled code is not cached, because another user can change {culprit}; "
            "set LUSC_CACHE_DIR to a folder that only you can write to",
            RuntimeWarning,
            stacklevel=1,
        )
    return culprit is None


def _prepare_folder() -> bool:
    """Creates the cache's folder, whatever the umask, and tells whether it can be trusted."""
    with suppress(FileNotFoundError):
        return _is_trusted()
    for each in reversed([folder(), *folder().parents]):
        if not each.exists():
            each.mkdir(mode=0o700, exist_ok=True)
    return _is_trusted()


@contextmanager
def _open_private(path: Path) -> Iterator[BinaryIO]:
    """Opens a file that is this user's alone, and else raises `OSError`.

    The very file that is read is checked, and it may have no second name.
    """
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not (stat.S_ISREG(status.st_mode) and is_private(status) and status.st_nlink <= 1):
            raise PermissionError(path)
        with suppress(OSError):
            os.utime(path)
        yield file


def _checksum(key: str, file: BinaryIO) -> bytes:
    """Digests a key, and a file from where it stands."""
    digest = hashlib.sha256(key.encode())
    while piece := file.read(2**20):
        digest.update(piece)
    return digest.digest()


def _trim() -> None:
    entries = [(path.lstat(), path) for path in folder().glob("*" + _SUFFIX)]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        kept += status.st_size
        if kept > CAPACITY:
            path.unlink(missing_ok=True)
