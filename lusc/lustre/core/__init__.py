"""What every rule of elaboration works with.

An expression is evaluated in an `Environment` (environment.py) to a list of terms (terms.py), one
for each stream. `conversions.py` gives terms their types, and `body.py` collects the ops.
"""
