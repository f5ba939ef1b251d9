"""What every other part of the dialect shares: types, names, source locations and limits.

Nothing here knows a lus op. Start with `types.py` and `names.py`.
"""
