"""Downloads CMSIS-DSP in Arm's source package, and says how to build it."""

import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from samples.models import fetch

VERSION = "1.10.3"
_FLAGS = ("-O3", "-ffast-math", "-DARM_MATH_LOOPUNROLL", "-D__GNUC_PYTHON__")
_FUSED = "-ffp-contract=fast"
"""GCC's default, which the board's flags take away."""


def folder() -> Path:
    """Its sources. The first use takes a minute, as pip sets up a build to read the version."""
    home = fetch.FOLDER / f"cmsisdsp-{VERSION}"
    if not home.exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            fetch.download(f"cmsisdsp=={VERSION}", scratch, "--no-binary", "cmsisdsp")
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(scratch, filter="data")
            Path(scratch, home.name).rename(home)
    return home


def build_arguments(modules: Iterable[str]) -> list[str | Path]:
    """The flags and the sources for some modules, such as `arm_fir_f32`."""
    home = folder()
    includes = [f"-I{home / name}" for name in ("Include", "PrivateInclude")]
    sources = [next(home.glob(f"Source/*/{module}.c")) for module in modules]
    return [*_FLAGS, _FUSED, *includes, *sources]
