"""What lies between generated C and a device: build files, emulated boards, and the profiler.

`build_files.py` writes for CMake, Make and Ninja. `profiling` measures a node, here or through
`boards.py`, which builds and runs bare-metal C under QEMU with the start-up code of `board/`.
"""
