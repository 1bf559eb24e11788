"""LOBSTER's pair of files: each message, and on the same row of the other the book after it."""

import numpy as np

from hpfin.errors import InputError
from hpfin.io import Table
from hpfin.io.checkpoints import Columns
from hpfin.ticks.codes import Flag
from hpfin.ticks.conventions import Conventions
from hpfin.ticks.events import Events, Mask

_EXECUTIONS, _CROSS, _HALT = (4, 5), 6, 7
_HALTED, _RESUMED = -1, 1


def lobster_kinds(
    messages: Table, book: Table, dated: Mask, conventions: Conventions
) -> dict[str, tuple[Columns, Mask]]:
    if len(book) != len(messages):
        raise InputError(
            f"{book.name}: it has {len(book):,} rows, and its messages have {len(messages):,}. "
            "They must match row for row."
        )
    events, levels = Events(messages, dated, conventions), Events(book, dated, conventions)
    kinds = events.coded("event", lambda text: int(text) if text in list("1234567") else 0, np.int8)
    trades = events.trades()
    trades["sign"] = -trades["sign"]  # the file gives the side of the resting order
    if conventions.sale_conditions is not None:
        trades["flags"][kinds == _CROSS] = Flag.IRREGULAR

    signals = np.where(kinds == _HALT, events.numbers("price"), 0)
    latest = np.maximum.accumulate(np.arange(len(kinds)) * np.isin(signals, (_HALTED, _RESUMED)))
    halted = signals[latest] == _HALTED
    quotes: Columns = {"flags": halted * Flag.HALT}
    for side in ("bid", "ask"):
        quotes[side], quotes[f"{side}_size"] = levels.prices(side), levels.sizes(f"{side}_size")
    return {"trades": (trades, np.isin(kinds, (*_EXECUTIONS, _CROSS))), "quotes": (quotes, dated)}
