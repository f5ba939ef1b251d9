"""Imports a model whose cache grows with each step as a node that keeps the latest positions.

Start with `importing.py`. The node is the model at one length of its past, with the positions that
are still empty in front and masked out.

    options      what the user asks for, and the shapes that follow from it
    layout       how the model's ports grow
    trial        shows that empty positions change no result, or refuses the model
    holding      replaces the ports by windows and a count
"""
