"""The arrays of one unbroken stretch of trading, as every tick kernel takes them.

Times and prices are int64, in nanoseconds and billionths. Sizes are float64, which is exact for
whole shares.
"""

from typing import NamedTuple

from hpfin_kernels.dispatch import Array


class Quotes(NamedTuple):
    """Two-sided, each at a time of its own. One whose bid is below its ask is *regular*."""

    time: Array
    bid: Array
    ask: Array
    bid_size: Array
    ask_size: Array
    until: Array
    """When it was replaced or lost a side."""
    tick: Array
    """The price step, as far as the day has shown it."""
    seen: Array
    """How many trades certainly came before it. Predictors may use those."""
    through: Array
    """How many have its time or an earlier one. Labels start after those."""
    regular: Array
    """The positions of those that are; this alone has no entry for each quote."""


class Trades(NamedTuple):
    time: Array
    price: Array
    size: Array
    sign: Array
    """int8: +1 for a buy, -1 for a sale, 0 if unknown."""
    twice_mid: Array
    """Bid + ask of the quote strictly before it, or 0 unless that is regular."""
