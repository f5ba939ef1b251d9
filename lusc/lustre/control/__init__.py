"""Control structures: blocks enter, and ops on subclocks with resets leave.

The translation is that of Colaço, Pagano and Pouzet (EMSOFT 2005). Start with `branches.py`, which
puts a block on a subclock. A `switch` is one set of branches, and an automaton is one or two.
Importing this package registers the rules.
"""

from lusc.lustre.control import automata, blocks, switches

__all__ = ["automata", "blocks", "switches"]
