"""Tuned C for the few problems that take most of the time; see `lusc.codegen.kernel_api`."""
