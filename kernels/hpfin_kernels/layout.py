"""Moving bars between their stored order, symbol by symbol, and an order by date."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, namespace, on_cpu, unsigned
from hpfin_kernels.threads import equal_parts, for_segments, for_shares


def group_slots(keys: Array, groups: int) -> tuple[Array, Array]:
    """A stable sort of integer keys in ``range(groups)``.

    Returns the slot that each element moves to, and the ``groups + 1`` bounds of the groups.
    """
    xp = namespace(keys)
    slots = xp.empty(len(keys), dtype=xp.int64)
    if not on_cpu(keys):
        order = xp.argsort(keys, kind="stable")
        slots[order] = xp.arange(len(keys))
        return slots, xp.searchsorted(keys[order], xp.arange(groups + 1, dtype=keys.dtype))

    parts = equal_parts(len(keys))
    counts = _count_parts(keys, groups, parts)
    bounds = np.concatenate(([0], counts.sum(axis=0).cumsum()))
    cursors = bounds[:-1] + counts.cumsum(axis=0) - counts
    for_shares(
        lambda share: _place_cpu(keys[parts[share]], cursors[share], slots[parts[share]]),
        len(parts),
    )
    return slots, bounds


def count_keys(keys: Array, groups: int) -> Array:
    """On the host, ``np.bincount`` without its copy to 64 bits."""
    return _count_parts(keys, groups, equal_parts(len(keys))).sum(axis=0)


def _count_parts(keys: Array, groups: int, parts: list[slice]) -> Array:
    counts = np.zeros((len(parts), groups), dtype=np.int64)
    for_shares(lambda share: _count_cpu(keys[parts[share]], counts[share]), len(parts))
    return counts


@cpu_driver()
def _count_cpu(keys: Array, counts: Array) -> None:
    for key in keys:
        counts[unsigned(key)] += 1


@cpu_driver()
def _place_cpu(keys: Array, cursors: Array, slots: Array) -> None:
    for element in range(len(keys)):
        key = unsigned(keys[element])
        slots[element] = cursors[key]
        cursors[key] += 1


def gather(values: Array, slots: Array) -> Array:
    """``values[slots]``."""
    if not on_cpu(values):
        return values[slots]
    out = np.empty(len(slots), dtype=values.dtype)
    parts = equal_parts(len(slots))
    for_shares(lambda n: _gather_cpu(values, slots[parts[n]], out[parts[n]]), len(parts))
    return out


@cpu_driver()
def _gather_cpu(values: Array, slots: Array, out: Array) -> None:
    for element in range(len(slots)):
        out[element] = values[unsigned(slots[element])]


def scatter(values: Array, slots: Array) -> Array:
    """The array that has each value at its slot."""
    out, parts = namespace(values).empty_like(values), equal_parts(len(slots))
    if not on_cpu(values):
        out[slots] = values
        return out
    for_shares(lambda n: _scatter_cpu(values[parts[n]], slots[parts[n]], out), len(parts))
    return out


@cpu_driver()
def _scatter_cpu(values: Array, slots: Array, out: Array) -> None:
    for element in range(len(values)):
        out[unsigned(slots[element])] = values[element]


def slot_owners(offsets: Array, slots: Array) -> Array:
    """For each slot, the symbol whose bar moved there."""
    xp = namespace(slots)
    owners = xp.empty(len(slots), dtype=xp.int32)
    if on_cpu(slots):
        for_segments(_owners_cpu, offsets, offsets, slots, owners)
    else:
        owners[slots] = xp.searchsorted(offsets, xp.arange(len(slots)), side="right") - 1
    return owners


@cpu_driver()
def _owners_cpu(first: int, stop: int, offsets: Array, slots: Array, owners: Array) -> None:
    for symbol in range(first, stop):
        for bar in range(offsets[symbol], offsets[symbol + 1]):
            owners[unsigned(slots[unsigned(bar)])] = symbol
