"""The language server: an editor's text enters, and what the check found in it leaves.

    server.py        the protocol, and when to check
    analysis.py      one check of one open file, and what a name in it refers to
    answers.py       hovers, hints, definitions and the outline, in the protocol's terms
    problems.py      diagnostics, likewise
    places.py        from characters of a source to URIs and positions, and back
    streams.py       the type, clock and rate of each stream
    names.py         what a file declares; `lustre_names.py` and `ir_names.py` find that

Start with `server.py`. Names come from the syntax alone, so they outlive any error. Types and
clocks are the check's own: nothing is inferred here.
"""
