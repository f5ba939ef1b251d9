"""The engines. Each runs in a process of its own, and only those processes load z3.

A `Job` enters `worker.py`, and the findings of `messages.py` leave. `search.py` looks for
counterexamples, `induction.py` and `spacer.py` for proofs, and `certificates.py` checks those.
"""
