"""The reference interpreter: slow, plain, and the oracle for every other back end.

Clocked IR goes in. `equations.py` flattens it by the language's rules, and `machine.py` steps it.
"""
