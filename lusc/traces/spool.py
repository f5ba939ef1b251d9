"""For formats whose header tells how much follows."""

import shutil
from typing import IO

import numpy as np

from lus.arrays import Array


class Spool:
    """A port's values wait in a scratch file until their number is known."""

    def __init__(self, scratch: IO[bytes], dtype: np.dtype) -> None:
        self._scratch = scratch
        self.dtype = dtype.newbyteorder("<")
        self.ticks = 0

    @property
    def size(self) -> int:
        return self._scratch.tell()

    def append(self, values: Array) -> None:
        self._scratch.write(values.astype(self.dtype, copy=False).tobytes())
        self.ticks += len(values)

    def copy_to(self, file: IO[bytes]) -> None:
        self._scratch.seek(0)
        shutil.copyfileobj(self._scratch, file)
        self._scratch.close()
