"""Whether an address is as well aligned as an access or an attribute says."""

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.addresses import in_buffers
from workbench.sim.machine import Machine
from workbench.sim.values import Value

_NOWHERE = np.zeros((1, 1), bool)
_FIND_ALIGNMENT = {"llvm.ptrmask", "ptrtoint", "llvm.assume"}  # by which code may come to know more


class Alignment:
    """What the original gets away with, the new version may do too."""

    def __init__(self, m: Machine, original: "Alignment | None") -> None:
        self._m, self._original = m, original
        self._excused = np.zeros(m.rows.trials, bool)
        self._overclaims = False  # more than an alloca or a global promises, which may be so

    def broken(self, pointer: Value, align: int) -> Array:
        m, data, original = self._m, self._m.seen_address(pointer), self._original
        if data.size == 1 and not data.item() % align:
            found = m.addresses.nearest(data.item())
            if not found or not 0 < found.align < align or m.function.ops & _FIND_ALIGNMENT:
                return _NOWHERE
            self._overclaims = True
            return ~_NOWHERE if original and not original._overclaims else _NOWHERE
        if not (off := data & np.uint64(align - 1) != 0).any():
            return _NOWHERE
        if original:
            return np.asarray(off & ~original._excused.repeat(m.rows.per_trial)[:, None])
        # Arrays come with strides that were drawn blindly, and no pass reasons from those.
        blind = off if m.rows.per_trial > 1 else off & in_buffers(data)
        self._excused |= m.trials_of(m.mask_of(m.active_rows()) & blind.any(axis=1))
        return np.asarray(off & ~blind)
