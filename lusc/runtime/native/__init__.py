"""Compiling a node for this machine, and calling the result."""

from lusc.runtime.native.building import build
from lusc.runtime.native.library import NativeLibrary
from lusc.runtime.native.machine import NativeMachine

__all__ = ["NativeLibrary", "NativeMachine", "build"]
