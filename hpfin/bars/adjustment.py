"""Adjusting prices for splits, dividends and delistings, by whatever means the file gives."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.ledger import Ledger
from hpfin.bars.roles import ADJUSTERS
from hpfin.errors import InputError

# A total loss would leave a price of 0, which is no bar, and the loss would vanish with it.
_WORTHLESS = 1e-9


def adjust_prices(ledger: Ledger) -> list[str]:
    """Adjust the sorted ledger's prices in place, and return the headers that were used.

    The close as the file gave it is kept as ``quoted_close``.
    """
    values = ledger.values
    means = {role: values.pop(role) for role in ADJUSTERS if role in values}
    if not means:
        return []
    quoted = values["quoted_close"] = values["close"]
    # A bad factor makes a bad price, which is then dropped and counted like any other.
    with np.errstate(all="ignore"):
        close = means.get("adj_close", quoted)
        if "adj_factor" in means:
            close = close * means["adj_factor"]
        if "adj_divisor" in means:
            close = close / means["adj_divisor"]
        if factors := [role for role in ("adj_factor", "adj_divisor") if role in means]:
            _check_direction(ledger, quoted, close, factors[0])
        if "return" in means:
            close = _compound(ledger, close, means["return"])
        if "delisting_return" in means:
            close, final = _delist(ledger, close, means["delisting_return"])
        factor = close / quoted
        for field in ("open", "high", "low"):
            if field in values:
                values[field] = values[field] * factor
    values["close"] = close
    if "delisting_return" in means and final.any():
        # The final value ends earlier bars' labels, but nobody could buy at it.
        values["member"] = np.where(final, 0.0, values.get("member", 1.0))
        for field in {"open", "high", "low"} & values.keys():
            values[field] = np.where(final & ~(values[field] > 0), close, values[field])
    return [ledger.labels[role] for role in means]


def _check_direction(
    ledger: Ledger, quoted: NDArray[np.float64], close: NDArray[np.float64], role: str
) -> None:
    """Vendors differ on whether a factor multiplies, divides, accumulates or is already applied."""
    factor = close / quoted
    step = factor[1:] / factor[:-1]
    events = np.flatnonzero((step > 1.3) | (step < 1 / 1.3))
    events = events[ledger.symbol_ids[events] == ledger.symbol_ids[events + 1]]
    before, after = (
        np.abs(np.log(prices[events + 1] / prices[events])) for prices in (quoted, close)
    )
    if np.count_nonzero(after > before) > np.count_nonzero(after < before):
        label, other = ledger.labels[role], "adj_divisor" if role == "adj_factor" else "adj_factor"
        raise InputError(
            f"{ledger.locate(events[np.argmax(after > before)] + 1)}: adjusting by {label!r} makes "
            f"prices jump more, not less. Try columns='{other}={label}', or set adjust=False."
        )


def _compound(
    ledger: Ledger, close: NDArray[np.float64], returns: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each symbol's first quoted close, grown by its total returns.

    Where the return is missing (CRSP writes -66 to -99), the change in price stands in.
    """
    quoted, symbols = ledger.values["close"], ledger.symbol_ids
    priced = quoted > 0
    last_price = pd.Series(np.where(priced, close, np.nan)).groupby(symbols).ffill()
    change = close / last_price.groupby(symbols).shift().to_numpy()
    growth = np.where(returns >= -1, np.maximum(1 + returns, _WORTHLESS), change)
    growth = np.where((growth > 0) & np.isfinite(growth) & (priced | (returns >= -1)), growth, 1.0)
    index = pd.Series(growth).groupby(symbols).cumprod().to_numpy()
    scale = pd.Series(np.where(priced, quoted / index, np.nan)).groupby(symbols).transform("first")
    return np.where(priced, index * scale.to_numpy(), np.nan)


def _delist(
    ledger: Ledger, close: NDArray[np.float64], returns: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Closes that include the delisting return on its own date, and which rows those are."""
    final = returns >= -1
    last = pd.Series(np.where(close > 0, close, np.nan)).groupby(ledger.symbol_ids).ffill()
    return np.where(final, last.to_numpy() * np.maximum(1 + returns, _WORTHLESS), close), final
