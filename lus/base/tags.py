"""The builtin attributes by which lowered functions say what they are."""

NODE = "lus.node"
"""On `@f_init` and `@f_step`: the node's name."""
STATE_COUNT = "lus.state_count"
"""On `@f_step`: how many leading operands and results are state."""
STATE_LABELS = "lus.state_labels"
"""On `@f_step`, if its node's ops were labelled: what each state operand holds."""
STATE_NAME = "lus.state_name"
"""On an op with a memory: what its state is called, in place of its result's name."""
UNSIGNED_STATE = "lus.unsigned"
"""A unit attribute on an op with a memory: users see its integers as unsigned."""
RESETTING = "lus.resetting"
"""Beside `NODE`, on a private form of `@f_step` whose last argument resets the node first."""
INPUTS = "lus.inputs"
OUTPUTS = "lus.outputs"
ESCAPED = "lus.escaped"
"""On `@f_step`: arrays of labels. Escaped carriers are results that follow the outputs."""
PORT_CLOCKS = "lus.port_clocks"
"""On `@f_step`: an `array<i64: …>` for each input, output and escaped carrier, in that order.

It lists the clock's carriers from `base` inwards as positions in that same order, counted
from 1, and negative for `on not`.
"""
PORT_CASES = "lus.port_cases"
"""Beside `PORT_CLOCKS` and shaped like it, if a carrier is an integer: the value of each case."""
PORT_ATTRIBUTES = "lus.port_attributes"
"""On `@f_step`, if a port has attributes such as `unsigned`: a dictionary of them for its label."""
CLOCK = "lus.clock"
"""On an `scf.if` or `scf.index_switch` that guards subclocks: the name of each case's clock."""
EITHER = "lus.either"
"""A unit attribute on an `scf.if` whose branches give the same results, up to rounding."""
COMPOSITE = "lus.composite"
"""On a function that is a composite's decomposition: the composite's name."""
COMPOSITE_ATTRIBUTES = "lus.attributes"
"""Beside `COMPOSITE`: a dictionary of the composite's attributes."""
CUSTOM = "lus.custom"
"""A unit attribute beside `COMPOSITE`: the body is the program's own, whatever the name."""
WINDOW = "lus.window"
"""A unit attribute on a function `(rows, newest) -> rows` that advances a window."""
BLOCK = "lus.block"
"""On `@f_step`: a step function over the same state that takes many cycles at once.

Each of its ports has a leading axis, with the values of its ticks at the front. After the outputs
come the flags of each one that is on a subclock, and then perhaps a tally of `i32`: how many cycles
to step instead, or 0 if it took the block, and the ticks of each port that is on a subclock.
"""
BLOCK_CYCLES = "lus.block_cycles"
"""On such a function: how many cycles it takes."""
COPIED = "lus.copied"
"""A unit attribute on a slice: better a copy than a view, as its source is about to be updated."""
ASSERT = "cf.assert"
"""The op by which a step function stops a run. Its `msg` says why."""
LITERAL = "lus.literal"
"""On a constant that was rounded or wrapped: what its source said, as in `"1/10"`."""
UNSET = "lus.unset"
"""A unit attribute on a delay whose first value the source left open, as `pre` does.

On `@f_step`, if there are any: an `array<i64: …>` of the positions of such state operands.
"""
