"""What can be refused before any work is done."""

import numpy as np

from hpfin.bars import Bars, Grid
from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.validation import Schedule


def check_panel(bars: Bars, grid: Grid) -> None:
    members = slice(None) if bars.members is None else bars.members
    count = bars.check["member_bars"]
    if count <= len(bars.dates) and len(np.unique(bars.date_ids[members])) == count:
        cause = f"The bars have one symbol, {bars.symbols[0]!r}"
        if len(bars.symbols) > 1:
            cause = "No two symbols in the universe have a bar on the same date"
        raise InputError(
            f"{cause}. The label ranks symbols against each other on each date, so give two or "
            "more symbols with dates in common."
        )
    grid.check_bars(bars, "one fold")


def bytes_needed(bars: Bars, grid: Grid, schedule: Schedule, device: Device) -> int:
    """Roughly the peak beyond the bars themselves."""
    per_bar = (8 * len(grid.fields) + 48) * device.copies
    folds = len(bars.dates) // schedule.step + 1
    held_blocks = 2 * min(folds, (schedule.window or 0) // schedule.step + 1)
    kept = 8 * (folds * grid.width + held_blocks * len(grid.terms) ** 2)
    return per_bar * len(bars) + kept + device.scratch_bytes
