"""One symbol under two spellings, as when a row was typed by hand or two exports were joined."""

import re
from collections import defaultdict
from unicodedata import normalize

import numpy as np

from hpfin.bars.ledger import Ledger


def merge_spellings(ledger: Ledger) -> list[str]:
    """Give ``aapl`` or ``AAPL.`` to ``AAPL``, or ``1`` to ``000001``. Returns those given up.

    Case can tell securities apart (BCpC is a preferred share, BCPC another company's stock). So two
    spellings merge only if they never share a date and their histories interlock or touch.
    """
    alike = defaultdict(list)
    for number, name in enumerate(ledger.symbols.tolist()):
        alike[re.sub(r"\.0?$", "", normalize("NFKC", name).casefold().lstrip("0"))].append(number)
    groups = [group for group in alike.values() if len(group) > 1]
    if not groups:
        return []
    rows = np.flatnonzero(np.isin(ledger.symbol_ids, np.concatenate(groups)))
    rows = rows[np.argsort(ledger.symbol_ids[rows], kind="stable")]
    bounds = ledger.symbol_ids[rows].searchsorted(np.arange(len(ledger.symbols) + 1))
    merged = []
    for group in groups:
        own = {number: rows[bounds[number] : bounds[number + 1]] for number in group}
        usual, *strays = sorted(own, key=lambda number: -len(own[number]))
        for stray in strays:
            ours, theirs = ledger.date_ids[own[usual]], ledger.date_ids[own[stray]]
            touch = (
                len(theirs) and max(ours.min(), theirs.min()) <= min(ours.max(), theirs.max()) + 1
            )
            if touch and not np.isin(theirs, ours).any():
                ledger.symbol_ids[own[stray]] = usual
                own[usual] = np.concatenate((own[usual], own[stray]))
                merged.append(ledger.symbols[stray])
    return merged
