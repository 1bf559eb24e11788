"""SESTM's passes over sparse counts, which are on the host."""

from typing import NamedTuple

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, shared, unsigned
from hpfin_kernels.threads import for_range, for_segments, for_shares, share_count

_MOST_STEPS, _CLOSE = 100, 1e-13


class Cells(NamedTuple):
    """The rows of a sparse matrix."""

    bounds: Array
    columns: Array
    counts: Array


def screen(cells: Cells, rows: Array, rose: Array, width: int, *, occurrences: bool) -> Array:
    """Columns x (fell, rose): the rows that have each word, or its occurrences in them."""
    shares = share_count(len(cells.columns) * len(rows) // len(cells.bounds))
    totals, cuts = np.zeros((shares, width, 2)), np.arange(shares + 1) * len(rows) // shares

    def add(share: int) -> None:
        own = slice(cuts[share], cuts[share + 1])
        _screen_cpu(*cells, rows[own], rose[own], occurrences, totals[share])

    for_shares(add, shares)
    return totals.sum(axis=0)


@cpu_driver()
def _screen_cpu(
    bounds: Array,
    columns: Array,
    counts: Array,
    rows: Array,
    rose: Array,
    occurrences: bool,
    totals: Array,
) -> None:
    for place, row in enumerate(rows):
        side = unsigned(rose[place])
        for cell in range(bounds[row], bounds[row + 1]):
            at = unsigned(cell)
            totals[unsigned(columns[at]), side] += counts[at] if occurrences else 1


def select(cells: Cells, rows: Array, chosen: Array, width: int) -> Cells:
    """These rows, with the ``chosen`` columns numbered in that order, and counts as float64."""
    places = np.full(width, -1, np.int32)
    places[chosen] = np.arange(len(chosen))
    bounds = np.zeros(len(rows) + 1, np.int64)
    each = len(cells.columns) // len(cells.bounds) + 1
    for_range(_lengths_cpu, len(rows), each, cells.bounds, cells.columns, rows, places, bounds)
    bounds.cumsum(out=bounds)
    out = Cells(bounds, np.empty(bounds[-1], np.int32), np.empty(bounds[-1]))
    for_range(_select_cpu, len(rows), each, *cells, rows, places, *out)
    return out


@cpu_driver()
def _lengths_cpu(
    first: int, stop: int, bounds: Array, columns: Array, rows: Array, places: Array, out: Array
) -> None:
    for place in range(first, stop):
        count = 0
        for cell in range(bounds[rows[place]], bounds[rows[place] + 1]):
            count += places[unsigned(columns[unsigned(cell)])] >= 0
        out[place + 1] = count


@cpu_driver()
def _select_cpu(
    first: int,
    stop: int,
    bounds: Array,
    columns: Array,
    counts: Array,
    rows: Array,
    places: Array,
    new_bounds: Array,
    new_columns: Array,
    new_counts: Array,
) -> None:
    for place in range(first, stop):
        cell, filled = unsigned(bounds[rows[place]]), new_bounds[place]
        while filled < new_bounds[place + 1]:
            column = places[unsigned(columns[cell])]
            new_columns[unsigned(filled)], new_counts[unsigned(filled)] = column, counts[cell]
            cell, filled = cell + unsigned(1), filled + (column >= 0)


def topic_sums(cells: Cells, ranks: Array, width: int) -> Array:
    """H W': for each word, its frequency in each row times (rank, 1 - rank), summed."""
    sums = np.zeros((width, 2))
    _sums_cpu(*cells, ranks, sums)
    return sums


@cpu_driver()
def _sums_cpu(bounds: Array, columns: Array, counts: Array, ranks: Array, sums: Array) -> None:
    for row in range(len(ranks)):
        total = _total(counts, bounds[row], bounds[row + 1])
        for cell in range(bounds[row], bounds[row + 1]):
            word, frequency = unsigned(columns[cell]), counts[cell] / total
            sums[word, 0] += frequency * ranks[row]
            sums[word, 1] += frequency * (1 - ranks[row])


def sentiments(cells: Cells, topics: Array, penalty: float) -> Array:
    """Each row's p that maximises the penalised likelihood; exactly 0.5 for an empty one.

    ``topics`` is words x (positive, negative), and no word is 0 in both.
    """
    out = np.empty(len(cells.bounds) - 1)
    for_segments(_sentiments_cpu, cells.bounds, *cells, topics, penalty, out)
    return out


@shared
def _total(counts: Array, first: int, stop: int) -> float:
    total = 0.0
    for cell in range(first, stop):
        total += counts[unsigned(cell)]
    return total


@cpu_driver()
def _sentiments_cpu(
    first: int,
    stop: int,
    bounds: Array,
    columns: Array,
    counts: Array,
    topics: Array,
    penalty: float,
    out: Array,
) -> None:
    # Newton's steps on the derivative, which falls; and bisection where one would leave the root.
    for row in range(first, stop):
        total = _total(counts, bounds[row], bounds[row + 1])
        p, low, high = 0.5, 0.0, 1.0
        for _ in range(_MOST_STEPS if total else 0):
            up, down = 1 / p, 1 / (1 - p)
            slope, bend = penalty * (up - down), penalty * (up * up + down * down)
            for cell in range(bounds[row], bounds[row + 1]):
                word, frequency = unsigned(columns[cell]), counts[unsigned(cell)] / total
                good, bad = topics[word, 0], topics[word, 1]
                pull = (good - bad) / (p * good + (1 - p) * bad)
                slope, bend = slope + frequency * pull, bend + frequency * pull * pull
            low, high = (p, high) if slope > 0 else (low, p)
            step = slope / bend
            if abs(step) <= _CLOSE * min(p, 1 - p):
                p += step
                break
            p = p + step if low < p + step < high else (low + high) / 2
        out[row] = p
