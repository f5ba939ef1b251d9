"""The parser: text enters, and ops with source spans leave, beside any diagnostics.

Start with `parser.py`. `recovery.py` is how it goes on after an error.
"""
