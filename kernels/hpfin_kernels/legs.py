"""From ranked scores to a portfolio's target weights, for the ledger on the host."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared, unsigned
from hpfin_kernels.threads import for_segments


def leg_weights(ranks: Array, ties: Array, sizes: Array, bounds: Array, places: Array) -> Array:
    """Each row's target weight, from ``percentile_ranks`` of its date's scores.

    The long and the short leg have ``places[d]`` names, in proportion to ``sizes`` unless that is
    empty. Names tied across a cut share the places left.
    """
    out = np.empty(len(ranks))
    for_segments(_weights_cpu, bounds, ranks, ties, sizes, bounds, places, out)
    return out


@shared
def _leg_shares(rank: float, tied: int, count: int, places: Array) -> tuple[float, float]:
    below = int(rank * count - 0.5 * tied)
    top, bottom = places[0] - (count - below - tied), places[1] - below
    return min(max(top, 0), tied) / tied, min(max(bottom, 0), tied) / tied


@cpu_driver()
def _weights_cpu(
    first: int,
    stop: int,
    ranks: Array,
    ties: Array,
    sizes: Array,
    bounds: Array,
    places: Array,
    out: Array,
) -> None:
    for date in range(first, stop):
        rows, count = range(bounds[date], bounds[date + 1]), bounds[date + 1] - bounds[date]
        longs, shorts = float(places[date, 0]), float(places[date, 1])
        if len(sizes):
            longs = shorts = 0.0
            for row in rows:
                top, bottom = _leg_shares(ranks[row], ties[row], count, places[date])
                longs, shorts = longs + top * sizes[row], shorts + bottom * sizes[row]
        for row in rows:
            at = unsigned(row)
            top, bottom = _leg_shares(ranks[at], ties[at], count, places[date])
            size = sizes[at] if len(sizes) else 1.0
            out[at] = size * (top / (longs or 1.0) - bottom / (shorts or 1.0))
