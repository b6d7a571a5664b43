"""Rows as the lanes of wavefronts. A work-group's last wavefront may be only partly filled."""

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.faults import NoModel
from workbench.sim.machine import Machine
from workbench.sim.values import Value, moved
from workbench.targets.chips import Target

_NVIDIA_WARP = 32


def lanes_in_step(target: Target) -> int:
    """The size of a wavefront or a warp; 0 for a CPU."""
    return _NVIDIA_WARP if target.family == "nvptx" else target.wave


def wave_size(m: Machine) -> int:
    if not (size := lanes_in_step(m.target)):
        raise NoModel(f"{m.target} has no wavefronts; choose a GPU with target=")
    return size


def thread_ids(m: Machine) -> Array:
    """Each row's place in its work-group."""
    return m.rows.index % m.rows.threads


def lane_ids(m: Machine) -> Array:
    return thread_ids(m) % wave_size(m)


def by_wave(m: Machine, array: Array) -> Array:
    """[row, ...] as [wavefront, lane, ...], with zeros in the lanes that have no thread."""
    rows, wave, rest = m.rows, wave_size(m), array.shape[1:]
    if len(array) != rows.count:
        array = array.repeat(rows.count, axis=0)
    if spare := -rows.threads % wave:
        groups = array.reshape(-1, rows.threads, *rest)
        array = np.concatenate([groups, np.zeros((len(groups), spare, *rest), array.dtype)], axis=1)
    return array.reshape(-1, wave, *rest)


def by_row(m: Machine, array: Array) -> Array:
    """The inverse of `by_wave`."""
    groups = array.reshape(m.rows.trials * m.rows.groups, -1, *array.shape[2:])
    return groups[:, : m.rows.threads].reshape(m.rows.count, *array.shape[2:])


def for_each_lane(m: Machine, per_wave: Array) -> Array:
    return by_row(m, per_wave[:, None].repeat(wave_size(m), axis=1))


def active_lanes(m: Machine) -> Array:
    return by_wave(m, np.ones(1, bool) if m.active is None else m.active)


def from_lanes(m: Machine, value: Value, sources: Array) -> tuple[Value, Array]:
    """What each row's source lane holds, and as a column whether that lane is active."""
    sources = np.broadcast_to(sources.astype(np.intp), m.rows.count)
    lanes, wave = lane_ids(m), wave_size(m)
    exists = (sources >= 0) & (sources < wave) & (thread_ids(m) - lanes + sources < m.rows.threads)
    rows = np.where(exists, m.rows.index - lanes + sources, m.rows.index)
    active = exists if m.active is None else exists & m.active[rows]
    return value if len(value.data) == 1 else moved(lambda x: x[rows], value), active[:, None]
