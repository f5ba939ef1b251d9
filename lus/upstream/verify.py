"""Verification of one upstream op."""

from xdsl.ir import Operation


def verify_op(op: Operation) -> None:
    op.verify_()
