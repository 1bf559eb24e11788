"""Finding the bar that a table's row belongs to. It is part of reading, so it runs on the host."""

import numpy as np

from hpfin_kernels.dispatch import Array, cpu_driver, unsigned
from hpfin_kernels.threads import for_segments


def find_bars(
    date_ids: Array, offsets: Array, symbols: Array, dates: Array, bounds: Array, *, exact: bool
) -> Array:
    """For each row, its symbol's first bar on or after its date, or if ``exact`` on it; else -1.

    Rows ``bounds[d]`` to ``bounds[d + 1]`` have date ``dates[d]``, and dates never go back. A
    symbol of -1 is unknown.
    """
    out = np.empty(len(symbols), dtype=np.int64)
    args = (date_ids, offsets, symbols, dates, bounds, exact, out)
    for_segments(lambda first, stop: _find_cpu(first, stop, offsets.copy(), *args), bounds)
    return out


@cpu_driver()
def _find_cpu(
    first: int,
    stop: int,
    cursors: Array,
    date_ids: Array,
    offsets: Array,
    symbols: Array,
    dates: Array,
    bounds: Array,
    exact: bool,
    out: Array,
) -> None:
    for group in range(first, stop):
        date = dates[group]
        for row in range(bounds[group], bounds[group + 1]):
            symbol, found = symbols[unsigned(row)], -1
            if symbol >= 0:
                bar, end = cursors[unsigned(symbol)], offsets[unsigned(symbol + 1)]
                while bar < end and date_ids[unsigned(bar)] < date:
                    bar += 1
                cursors[unsigned(symbol)] = bar
                if bar < end and (not exact or date_ids[unsigned(bar)] == date):
                    found = bar
            out[unsigned(row)] = found
