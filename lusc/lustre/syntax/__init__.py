"""Lustre text enters, and a syntax tree leaves, with the syntax errors that were found.

Start with the grammar, `lustre.lark`, and the tree, `tree.py`. `parser.py` drives lark.
"""
