"""A run's headline figures, and what a reader must know to trust them."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from hpfin.validation import MeanTest, overlap, overlap_t_test, suspicion, verdict
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.settings import Settings

_UNSCALED = (
    "The columns are not scaled, so those in large units dominate the components and the penalty. "
    "standardize=True weighs them alike."
)


def summarise(
    panel: Panel, settings: Settings, folds: pd.DataFrame, by_date: pd.DataFrame
) -> dict[str, Any]:
    span = overlap(settings.horizon, panel.rows.dates[-len(by_date) :])
    ic = overlap_t_test(by_date["rank_ic"].to_numpy(), span)
    spread = overlap_t_test(by_date["spread"].to_numpy(), span)
    reasons = by_date["reason"].cat
    missing = np.bincount(reasons.codes + 1, minlength=len(reasons.categories) + 1).tolist()
    return {
        "rank_ic": ic.mean,
        "rank_ic_t": ic.t,
        "rank_ic_p": ic.p,
        "spread": spread.mean,
        "spread_t": spread.t,
        "spread_p": spread.p,
        "verdict": verdict(ic, spread),
        "notes": _data_notes(panel) + _model_notes(panel, settings, folds, ic),
        "folds": len(folds),
        "scores": int(by_date["symbols"].sum()),
        "scored_dates": len(by_date),
        "dates_with_ic": missing[0],
        "dates_without_ic": {
            reason: count
            for reason, count in zip(reasons.categories, missing[1:], strict=True)
            if count
        },
        "data": deepcopy(panel.inputs.bars.check),
    }


def _data_notes(panel: Panel) -> list[str]:
    notes, depth = panel.inputs.notes(), panel.inputs.depth
    if panel.filled:
        notes.append(f"{panel.filled:.1%} of the features' values are missing: medians stand in.")
    if short := int((np.diff(panel.inputs.bars.offsets) <= depth).sum()):
        notes.append(
            f"Symbols with {depth} bars or fewer lack features and are not scored: {short:,}."
        )
    return notes


def _model_notes(panel: Panel, settings: Settings, folds: pd.DataFrame, ic: MeanTest) -> list[str]:
    notes = []
    kept, flat = folds["components"].to_numpy(), folds["nonzero"].to_numpy() == 0
    inputs, asked = panel.inputs, settings.recipe.components or 0
    alike = not inputs.features or (inputs.features.normalize and not inputs.grid)
    sensitive = len(inputs.columns) > 1 and (settings.recipe.is_linear or asked)
    if sensitive and not (alike or settings.standardize):
        notes.append(_UNSCALED)
    if kept.min() < (asked if inputs.grid else min(asked, len(inputs.columns))):
        rank = f"{kept.min()}" if kept.min() == kept.max() else f"{kept.min()} to {kept.max()}"
        notes.append(
            f"Kept {rank} components of the {asked} asked for: that is the rank of "
            "the training rows."
        )
    if flat.any():
        note = (
            f"{flat.sum():,} of {len(flat):,} folds kept no coefficient, so their scores are "
            "equal: no IC and no position."
        )
        useful = folds["alpha_max"].to_numpy()[flat].min()
        if useful > 0:
            note += f" An alpha below {useful:.3g} keeps one in every fold."
        notes.append(note)
    return notes + suspicion(ic.mean)
