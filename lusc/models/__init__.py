"""Importing as users see it: a trained model enters, and an `Imported` node leaves.

Start with `formats.py`, which picks one of `lusc.importers`, then `node.py`, which gives its result
ports and state. An `Imported` can run as a `Program`, so this stands above the importers.
"""
