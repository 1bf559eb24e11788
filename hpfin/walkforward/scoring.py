"""``score``: the newest date's ranks, from a stored model."""

import os
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars, Keyed, calendar_positions
from hpfin.catalogue import NAMES
from hpfin.errors import InputError, flag
from hpfin.io import Source
from hpfin.io.dates import spell
from hpfin.walkforward.exposures import VOLATILITY
from hpfin.walkforward.fitting import Fitting
from hpfin.walkforward.inputs import OWN, Inputs
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.preflight import device_for
from hpfin.walkforward.result import WalkForward, ranking
from hpfin.walkforward.run import DEFAULTS
from hpfin.walkforward.settings import Settings
from hpfin.walkforward.stored import Model


@dataclass(frozen=True, eq=False, repr=False)
class Ranks:
    """One date's scores."""

    date: pd.Timestamp
    scores: "pd.Series[float]"
    """By symbol, highest first."""
    model: Model
    summary: dict[str, Any]
    """With the model's ``age``: the dates since the last label that it knows."""

    def __repr__(self) -> str:
        return f"Ranks({len(self.scores):,} symbols on {spell(self.date)}, by {self.model!r})"

    def _repr_html_(self) -> str:
        return self.table.to_html(max_rows=20)

    @property
    def table(self) -> pd.DataFrame:
        """``rank``, from 1 and shared among ties, and ``score``."""
        return ranking(self.scores)


def score(
    model: "WalkForward | Model | str | os.PathLike[str]",
    bars: "Bars | Source",
    *,
    refit: bool = False,
    features: "Keyed | list[Keyed] | None" = None,
    label: "Keyed | None" = None,
    neutralize: "Keyed | list[Keyed] | None" = None,
    universe: "Source | None" = None,
    device: str = "auto",
) -> Ranks:
    """Rank the newest date of the bars with a walk-forward's latest model.

    Parameters
    ----------
    model
        A run, its ``model``, or a run folder or model file.
    bars
        With enough history for the features: 51 bars a symbol, for the default grid.
    refit
        First train the same kind of model on every label that is known by the newest date.
    features, label, neutralize, universe
        Up-to-date tables, for a run that had them; a label only to refit. Settings, floors on price
        and volume, and neutrality to volatility come from the model.
    """
    stored = _model(model)
    tables = {"features": features, "universe": universe}
    given = DEFAULTS | stored.settings | tables | _tables(stored, refit, label, neutralize)
    if given["model"] not in NAMES:
        if refit and stored.regressor is None:
            raise InputError(
                f"{given['model']} is not stored, only its fit. Run it again to refit."
            )
        given["model"] = stored.regressor if refit else "ols"
    if not flag("refit", refit):
        given |= {"model": "ols", "model_params": None, "alpha": 0.0, "components": 1}
    if features is None and "features" in stored.settings:
        raise _mismatch("features", stored.settings["features"], [])
    settings, inputs = Settings.of(given), Inputs.of(bars, given)
    for name in ("features", "neutralize"):
        wanted, found = stored.settings.get(name, []), inputs.arguments.get(name, [])
        if sorted(wanted) != sorted(found):
            raise _mismatch(name, wanted, found)
    if stored.settings["had_universe"] and not inputs.conditions()["had_universe"]:
        raise InputError("The model's run had a universe. Give the present one, as universe=FILE.")
    if inputs.features:
        inputs = inputs.with_features_in_order(stored.settings["features"])

    chosen, calendar = device_for(device, inputs, [settings]), inputs.bars.dates
    with chosen.active():
        panel = Panel(chosen, inputs)
        notes = _check_newest(panel)
        if refit:
            fitting = Fitting(panel, settings, ahead=True)
            fitted = next(fitting.fit([settings.recipe], lambda *_: None))
            stored = _model(fitting.latest_model(fitted))
        newest = range(panel.dates - 1, panel.dates)
        slots = np.array(panel.rows.between(newest))
        values = stored.predictor.predict(stored.reduction.inputs(panel, slots))
        values = chosen.get(panel.neutral(chosen.put(values)))
        symbols = panel.rows.index(chosen, inputs.bars, newest).get_level_values("symbol")

    summary = {
        "date": spell(calendar[-1]),
        "symbols": len(symbols),
        **(age := _age(stored, calendar)),
        "notes": age["notes"] + inputs.notes() + notes,
        "refit": bool(refit),
        "training": stored.training,
        "settings": stored.settings,
        "device": chosen.name,
        "hardware": chosen.description,
        "data": deepcopy(inputs.bars.check),
    }
    scores = pd.Series(values, symbols, name="score").sort_values(ascending=False, kind="stable")
    return Ranks(calendar[-1], scores, stored, summary)


def _model(source: object) -> Model:
    found = source.model if isinstance(source, WalkForward) else source
    if isinstance(found, str | os.PathLike):
        return Model.load(found)
    if found is None:
        raise InputError("The run's regressor has no form as arrays, so its model was not kept.")
    if not isinstance(found, Model):
        raise InputError(
            f"model must be a run, its model or its folder, not {type(found).__name__}."
        )
    return found


def _tables(stored: Model, refit: bool, label: Any, neutralize: Any) -> dict[str, Any]:
    several = neutralize if isinstance(neutralize, list | tuple) else [neutralize]
    exposures = [own for own in several if own is not None]
    exposures += [VOLATILITY] * stored.settings["neutral_to_volatility"]
    if not refit:
        return {"neutralize": exposures, "label": "rank", "label_known": None}
    if (label is None) == (stored.settings["label"] == OWN):
        raise InputError("Give label= to refit a run that had labels of its own, and only then.")
    return {"neutralize": exposures} | ({} if label is None else {"label": label})


def _check_newest(panel: Panel) -> list[str]:
    """Stale features would be filled like missing ones, and the ranks would quietly lack them."""
    inputs, bars = panel.inputs, panel.inputs.bars
    newest, date = np.flatnonzero(bars.date_ids == len(bars.dates) - 1), spell(bars.dates[-1])
    notes = []
    for table in inputs.features.tables if inputs.features else ():
        if (table.rows[newest] < 0).all():
            raise InputError(
                f"The feature {table.table.columns[0]!r} has no value on the newest date, {date}. "
                "Give features up to it, or bars that end earlier."
            )
        for name, values in table.values(newest).items():
            if np.isnan(values).all():
                notes.append(
                    f"{name!r} is missing for every symbol on {date}, and so plays no part."
                )
        if table.latest is not None:
            notes.append(f"The slow features' last row became available on {spell(table.latest)}.")
    if panel.dates == 0 or panel.rows.dates[-1] < len(bars.dates) - 1:
        raise InputError(f"No member has features on the newest date, {date}. Give more history.")
    *_, before, now = 0, *np.diff(panel.rows.bounds[-3:])
    if now < before / 2:
        notes.append(f"{date} has {now:,} symbols, and the date before {before:,}: is it complete?")
    return list(dict.fromkeys(notes))


def _mismatch(name: str, wanted: list[str], found: list[str]) -> InputError:
    lacking, extra = (
        [n for n in a if n not in b][:5] for a, b in ((wanted, found), (found, wanted))
    )
    fault = f"it lacks {lacking}" if lacking else f"the model has no {extra}"
    return InputError(f"{name} must have the columns that the model was trained with: {fault}.")


def _age(stored: Model, calendar: pd.DatetimeIndex) -> dict[str, Any]:
    known = pd.Timestamp(stored.training["known"])
    position = int(calendar_positions(calendar, pd.DatetimeIndex([known]))[0])
    if position == len(calendar):
        raise InputError(
            f"The model knows returns up to {stored.training['known']}, after the newest date, "
            f"{spell(calendar[-1])}: its ranks would look ahead. Give newer bars, or refit."
        )
    days = (calendar[-1].tz_localize(None) - known.tz_localize(None)).days
    covered = calendar[0].tz_localize(None) <= known.tz_localize(None)
    age = len(calendar) - 1 - position if covered else None
    dates = f"{age:,} dates, " if covered else ""
    notes = [f"The model is {dates}{days:,} days old: it knows returns up to {spell(known)}."]
    if (len(calendar) if age is None else age) > stored.settings["step"]:
        notes.append(
            f"Its walk-forward refitted every {stored.settings['step']:,} dates: refit it."
        )
    return {"age": age, "age_in_days": days, "notes": notes}
