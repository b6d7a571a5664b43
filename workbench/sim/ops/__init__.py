"""What each instruction computes. Importing a module enters its handlers in the table."""

from workbench.sim.ops import (  # noqa: F401
    approximate,
    buffers,
    casts,
    floats,
    integers,
    matrices,
    memory,
    moves,
)
