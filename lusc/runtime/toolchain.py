"""Finding a C compiler and running it."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from lus.diagnostics import Code, Diagnostic, Error, error

CODE_FLAGS = ("-O2", "-fPIC", "-ffp-contract=off", "-fno-math-errno")
"""Generated code fuses multiply-adds itself, so that every path through it rounds alike."""
_SHOWN_LINES = 20


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    is_zig: bool = False

    @property
    def identity(self) -> str:
        """A mark that changes when the compiler does, and is found without running it."""
        programs = [Path(found).stat() for word in self.command if (found := shutil.which(word))]
        return repr((self.command, [(each.st_size, each.st_mtime_ns) for each in programs]))

    @property
    def library_flags(self) -> tuple[str, ...]:
        """The flags for a shared library whose own definitions win over those of the process."""
        if sys.platform == "darwin":
            return ("-shared",)
        # Zig would first build a C library, for ten seconds; the process has one already.
        return "-shared", "-Wl,-Bsymbolic", "-nostdlib" if self.is_zig else "-lm"

    def run(self, arguments: Sequence[str], folder: Path) -> None:
        """Runs the compiler in `folder`, which takes its temporary files too."""
        scratch = dict.fromkeys(("TMPDIR", "ZIG_LOCAL_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR"), folder)
        try:
            ended = subprocess.run(
                [*self.command, *arguments],
                cwd=folder,
                env={**os.environ, **scratch},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as failure:
            raise self.failure(f"cannot be started: {failure.strerror}") from None
        if ended.returncode:
            said = ended.stdout.decode(errors="replace").splitlines()
            raise self.failure(f"failed with status {ended.returncode}", said[:_SHOWN_LINES])

    def failure(self, what: str, notes: Sequence[str] = ()) -> Error:
        message = f"the C compiler `{shlex.join(self.command)}` {what}"
        help = "set CC to another compiler, or use the reference back end"
        return Error([Diagnostic(Code.INPUT, message, notes=tuple(notes), help=help)])


def find_compiler() -> Compiler | None:
    """Finds a C compiler: `$CC` and no other if that is set; else `cc`; else `ziglang`'s."""
    if named := os.environ.get("CC", "").strip():
        return _named(named)
    return _named("cc") or zig_compiler()


def can_load_code() -> bool:
    """Tells whether this system can run native code.

    Native runs look symbols up in the process itself and unload code, as POSIX allows.
    """
    try:
        return hasattr(ctypes.CDLL(None), "dlclose")
    except (TypeError, OSError):
        return False


def require_compiler() -> Compiler:
    """Finds a compiler whose code this process can run, or raises."""
    if not can_load_code():
        help = "use the reference back end, or build the C that `lusc compile` writes"
        raise error(Code.UNSUPPORTED, "native code cannot be loaded on this system", help=help)
    if compiler := find_compiler():
        return compiler
    named = os.environ.get("CC", "").strip()
    reason = f"CC is `{named}`, which is no program" if named else "none was found"
    help = "install one, or `pip install ziglang`, or use the reference back end"
    raise error(Code.UNSUPPORTED, f"native code needs a C compiler, and {reason}", help=help)


def zig_compiler() -> Compiler | None:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    program = shutil.which("zig", path=Path(package.origin).parent)
    return Compiler((program, "cc"), is_zig=True) if program else None


def _named(command: str) -> Compiler | None:
    try:
        program, *arguments = [command] if shutil.which(command) else shlex.split(command)
    except ValueError:
        return None
    if (found := shutil.which(program)) is None:
        return None
    is_zig = Path(found).stem == "zig" or "ziglang" in arguments
    return Compiler((str(Path(found).absolute()), *arguments), is_zig)
