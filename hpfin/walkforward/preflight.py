"""What can be refused before any work is done."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hpfin.device import Device, choose_device
from hpfin.errors import InputError
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.settings import Settings

_MOST_SOLVED_COLUMNS = 4_096


def device_for(name: str, inputs: Inputs, runs: Sequence[Settings]) -> Device:
    """Refuse what cannot work, and choose a device with room for the largest of the runs."""
    _check_panel(inputs)
    width, recipes = len(inputs.columns), [settings.recipe for settings in runs]
    solved = any(own.is_linear and not own.components and own.penalty.l1_share for own in recipes)
    if solved and width > _MOST_SOLVED_COLUMNS:
        raise InputError(
            f"components=None takes up to {_MOST_SOLVED_COLUMNS:,} columns, not {width:,}. Use "
            "fewer fields, lags or shifts."
        )
    for settings in runs:
        if not settings.recipe.is_linear:
            remedy = "Set a window=, or use fewer components or symbols"
            choose_device("cpu", partial(_training_bytes, inputs, settings), remedy)
    tensors = solved or any(own.model == "mlp" for own in recipes)
    return choose_device(
        name, lambda on: max(_bytes_needed(inputs, own, on) for own in runs), tensors=tensors
    )


def _check_panel(inputs: Inputs) -> None:
    bars = inputs.bars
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
    if inputs.grid:
        inputs.grid.check_bars(bars, "one fold")


def _bytes_needed(inputs: Inputs, settings: Settings, device: Device) -> int:
    """Roughly the peak beyond the inputs themselves."""
    bars, schedule, width = inputs.bars, settings.schedule, len(inputs.columns)
    columns = len(inputs.grid.fields if inputs.grid else ()) + len(inputs.own_columns)
    columns += 2 * len(inputs.exposures.columns) if inputs.exposures else 0
    folds = len(bars.dates) // schedule.step + 1
    held_blocks = 2 * min(folds, (schedule.window or 0) // schedule.step + 1)
    if settings.recipe.penalty.alpha is None:
        held_blocks = 3 * held_blocks + 2 * folds
    kept = 8 * (folds * width + held_blocks * inputs.basis_width**2)
    if settings.recipe.components is None:
        kept += 100 * min(width, _MOST_SOLVED_COLUMNS) ** 2
    return (8 * columns + 48) * device.copies * len(bars) + kept + device.scratch_bytes


def _training_bytes(inputs: Inputs, settings: Settings, _: Device) -> int:
    """A regressor's inputs, and the float32 copy that trees make."""
    bars, components = inputs.bars, settings.recipe.components
    dates = min(settings.schedule.window or len(bars.dates), len(bars.dates))
    rows = min(bars.check["member_bars"], dates * len(bars.symbols))
    width = len(inputs.columns) if components is None else min(components, inputs.basis_width)
    return int(12 * (rows + min(rows, 20_000)) * width) + 2**27
