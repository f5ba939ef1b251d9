"""The front ends: a trained model's file enters, and a block of lus ops with its ports leaves.

Start with `model.py`, which says what a front end is asked and what it answers. Each format has a
folder. `lusc.models` makes a node of the answer, and `lusc.transforms` optimizes it.
All formats name their ports with `labels.py`, and settle their shapes with `pinning.py`.
"""
