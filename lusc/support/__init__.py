"""What the compiler's parts share and that belongs to none of them.

`ports.py` describes a node's interface, and `values.py` fits users' numbers to a port's type.
`folders.py` finds the programs under a folder, and `packages.py` guards the optional packages.
"""
