"""Moving bars between their stored order, symbol by symbol, and an order by date."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, namespace, on_cpu, unsigned
from hpfin_kernels.threads import for_segments, for_shares, share_count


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

    shares = share_count(len(keys))
    cuts = np.linspace(0, len(keys), shares + 1).astype(np.int64)
    parts = [slice(cuts[share], cuts[share + 1]) for share in range(shares)]
    counts = np.zeros((shares, groups), dtype=np.int64)
    for_shares(lambda share: _count_cpu(keys[parts[share]], counts[share]), shares)
    bounds = np.concatenate(([0], counts.sum(axis=0).cumsum()))
    cursors = bounds[:-1] + counts.cumsum(axis=0) - counts
    for_shares(
        lambda share: _place_cpu(keys[parts[share]], cursors[share], slots[parts[share]]), shares
    )
    return slots, bounds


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
    cuts = np.linspace(0, len(slots), share_count(len(slots)) + 1).astype(np.int64)
    for_segments(_gather_cpu, cuts, cuts, values, slots, out)
    return out


@cpu_driver()
def _gather_cpu(first: int, stop: int, cuts: Array, values: Array, slots: Array, out: Array) -> None:
    for element in range(cuts[first], cuts[stop]):
        out[unsigned(element)] = values[unsigned(slots[unsigned(element)])]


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
