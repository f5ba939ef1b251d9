"""What the compiler's parts share and that belongs to none of them.

Start with `ports.py`, a node's interface, which `interfaces.py` reads from clocked IR. Users'
numbers enter `values.py` and leave in a port's type. `checked.py` is the result of a check,
`folders.py` finds the programs under a folder, and `packages.py` guards the optional packages.
`cache.py` keeps work between runs, in a folder that `ownership.py` finds private.
"""
