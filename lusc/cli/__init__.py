"""The `lusc` command: a command line enters, and output and an exit status leave.

Start with `main.py`, which lists the subcommands. Each is the module of its name, and `lower.py`
is a short one. `usage.py` and `shared.py` hold what they have in common.
"""
