"""What lies between generated C and a device: build files, emulated boards, and the profiler.

`boards.py` builds and runs bare-metal C under QEMU, with the start-up code of `board/`.
"""
