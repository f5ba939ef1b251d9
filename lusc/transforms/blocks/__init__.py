"""Vectorizing across time: a second step function that takes a block of cycles at once.

The top node is flattened while its delays are still visible, and cut into stages: stateless ops
get a leading axis of ticks, linear recurrences become state-space blocks, and the rest is stepped
in a loop. Both step functions work on one state, so `run` can mix them freely.

Start at `passes`. `timetable` finds the periodic clocks, `planning` cuts the node into `stages`,
`lowering` writes those, and `rounding` says which recurrences stay accurate. `short_blocks` plans
for a microcontroller.
"""
