"""Int8 models on emulated Cortex-M boards: instructions, flash and RAM, beside CMSIS-NN's counts.

Start with `measuring`. `boards` builds and runs any C program, and the tests use it too.
"""
