"""Native code for this processor: clocked IR enters, and a machine that calls its C leaves.

Start with `building.py`, which runs the pipeline and a C compiler unless the cache has the result.
`library.py` loads that, and `machine.py` calls it through the entry points of `bridge.py`.
"""

from lusc.runtime.native.building import build
from lusc.runtime.native.library import NativeLibrary
from lusc.runtime.native.machine import NativeMachine

__all__ = ["NativeLibrary", "NativeMachine", "build"]
