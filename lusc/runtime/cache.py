"""Compiled code, kept under a digest of all that went into it.

An entry is one file that starts with its checksum and is renamed into place, so builds need no
lock. The cache only ever saves time: when it cannot be read or written, the work is done again.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from lusc.files import atomic_write

CAPACITY = 2**30
"""In bytes. Beyond it, the entries that were used longest ago go."""
_SUFFIX = ".lusc"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("LUSC_CACHE_DIR") or user_cache_path("lusc"))


def fetch(key: str) -> bytes | None:
    path = folder() / (key + _SUFFIX)
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    content = entry[_CHECKSUM_BYTES:]
    return content if entry[:_CHECKSUM_BYTES] == _checksum(key, content) else None


def store(key: str, content: bytes) -> None:
    with suppress(OSError):
        # Whoever can write here can choose the code that runs.
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic_write(folder() / (key + _SUFFIX), _checksum(key, content) + content)
        _trim()


def work_folder() -> tempfile.TemporaryDirectory[str]:
    """A place to build and load code, which some systems forbid in their temporary folder."""
    usable = not os.statvfs(tempfile.gettempdir()).f_flag & getattr(os, "ST_NOEXEC", 0)
    if not usable:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="lusc-", dir=None if usable else folder().absolute())


def _checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


def _trim() -> None:
    entries = [(path.stat(), path) for path in folder().glob("*" + _SUFFIX)]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        kept += status.st_size
        if kept > CAPACITY:
            path.unlink(missing_ok=True)
