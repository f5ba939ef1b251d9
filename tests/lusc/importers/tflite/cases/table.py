"""Generators of random uses of each op. One takes a sketch, the op's name and a type."""

CASES = {}
"""By the op's name and the type of its main input."""


def case(names, types):
    def register(function):
        CASES.update({(name, type): function for name in names.split() for type in types.split()})
        return function

    return register


def activation(m):
    """Draws a fused activation: none, RELU, RELU_N1_TO_1 or RELU6."""
    return m.choice(0, 0, 1, 2, 3)


def some_shape(m, rank=None):
    return [m.between(1, 5) for _ in range(rank or m.between(1, 4))]
