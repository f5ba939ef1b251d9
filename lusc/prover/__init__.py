"""Proves a node's checks, and that it cannot fault, or finds the inputs that break them.

Clocked IR enters, and a `Proof` leaves. Start with `proving.py`. `encoding/` turns the step
function into the terms of `logic/`, `engines/` search and prove in processes of their own, and
`replay.py` tries each counterexample before it is believed.
"""
