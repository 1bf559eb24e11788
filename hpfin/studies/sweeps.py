"""``sweep``: walk-forwards and their backtests, for every combination of some settings."""

import math
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars
from hpfin.catalogue import LINEAR, NAMES
from hpfin.device import Device
from hpfin.errors import InputError, listed
from hpfin.io import Source
from hpfin.parallel import Scheduler, Workers, open_workers
from hpfin.portfolio import Backtest, backtesting, read_factors
from hpfin.portfolio.book import Book
from hpfin.portfolio.rules import Rules, Venue, sized_to
from hpfin.portfolio.scored import Scored
from hpfin.validation import LEVEL, deflate, overlap, overlap_t_test, suspicion
from hpfin.walkforward import Progress, run
from hpfin.walkforward.fitting import Fitting
from hpfin.walkforward.inputs import Inputs
from hpfin.walkforward.panel import Panel
from hpfin.walkforward.preflight import device_for
from hpfin.walkforward.settings import Recipe, Settings
from hpfin_kernels.dispatch import Array, watch_compiler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SWEPT = ("horizon", "model", "components", "alpha")
_MOST_COMBINATIONS = 10_000
_FIGURES = (
    "annual_return",
    "volatility",
    "sharpe",
    "max_drawdown",
    "information_ratio",
    "turnover",
)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    table: pd.DataFrame
    """A row a combination: its settings, rank IC, spread, and performance after costs."""
    returns: pd.DataFrame
    """Dates x the rows of ``table``."""
    best: Backtest | None
    """That with the highest Sharpe ratio; None if no combination ever held a position."""
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Sweep({len(self.table):,} combinations. {self.summary['verdict']})"

    def _repr_html_(self) -> str:
        return self.table.to_html(max_rows=60)

    def plot(self) -> "Figure":
        """Each combination's Sharpe ratio against its rank IC, and the hurdle of luck."""
        from hpfin.plots import sweep_points

        return sweep_points(self.table, self.summary["sharpe_hurdle"])


def sweep(
    bars: "Bars | Source",
    *,
    components: int | Iterable[int | None] | None = 50,
    horizon: int | Iterable[int] = 20,
    alpha: float | str | Iterable[float | str] = 1e-3,
    model: Any = "lasso",
    device: str = "auto",
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Sweep:
    """Each row is what ``walk_forward`` and ``backtest`` give, at a share of the cost.

    One horizon's combinations share their moments and decompositions. Picking the best of them is
    itself a fit, so its Sharpe ratio is deflated for the number tried.

    Parameters
    ----------
    components, horizon, alpha, model
        A value or a list of them. Alpha is not varied for models that have none.
    workers, scheduler
        So many new processes, or a Dask cluster's address or ``Client``, to share the combinations
        whose model is not linear.
    **settings
        Any others of ``walk_forward`` or ``backtest``, one value each. By default the book is
        staggered, is rebalanced once a horizon, and holds the top against the bottom tenth, or
        below 50 names up to 3 of them.
    """
    if unknown := sorted(settings.keys() - run.DEFAULTS.keys() - backtesting.DEFAULTS.keys()):
        raise InputError(f"{unknown[0]} is no setting of walk_forward or backtest.")
    given, report = run.DEFAULTS | settings, run.reporter(progress)
    models = [model] if hasattr(model, "fit") else model  # a forest can be iterated over
    groups = _combinations(given, [horizon, models, components, alpha])
    trading: dict[str, Any] = backtesting.DEFAULTS | {
        "top": None,
        "short": None,
        "rebalance": None,
        "stagger": True,
    }
    trading |= {name: value for name, value in settings.items() if name in trading}
    _rules(trading, 1, np.ones(1))
    every = [own for group in groups for own in group]
    rows: list[dict[str, Any]] = []
    returns: list[pd.Series[float]] = []
    best = None
    with watch_compiler(partial(report, "compiling", 0, 0)):
        inputs = Inputs.of(bars, given)
        venue, chosen = Venue.of(inputs.bars, trading), device_for(device, inputs, every)
        factors = None if trading["factors"] is None else read_factors(trading["factors"])
        with (
            open_workers(workers, scheduler, device) as pool,
            closing(_tried(pool, chosen, device, inputs, groups, venue, trading)) as tried,
        ):
            report("combinations", 0, len(every))
            for row, book in tried:
                tested = backtesting.run_book(book, factors)
                row |= {name: tested.summary[name] for name in _FIGURES}
                if factors is not None:
                    found = tested.summary["factor_alpha"]
                    row |= {"factor_alpha": found["alpha"], "factor_alpha_t": found["alpha_t"]}
                if row["sharpe"] > (best.summary["sharpe"] if best else -math.inf):
                    best = tested
                rows.append(row)
                returns.append(tested.returns)
                report("combinations", len(rows), len(every))

    table = pd.DataFrame(rows).rename_axis("combination")
    for name in SWEPT:  # so that 20 stays 20 beside None
        if any(not isinstance(row[name], int | float) for row in rows):
            table[name] = pd.Series([row[name] for row in rows], dtype=object)
    swept = {name: list(dict.fromkeys(row[name] for row in rows)) for name in SWEPT}
    fixed = (
        every[0].as_arguments()
        | inputs.arguments
        | {name: given[name] for name in ("purge", "model_params")}
    )
    swept["alpha"] = [own for own in swept["alpha"] if own is not None] or [fixed["alpha"]]
    used = tested.summary["settings"] | {"rebalance": trading["rebalance"]}
    summary = {
        "combinations": len(table),
        **(judged := _judge(table, best)),
        "notes": inputs.notes() + judged["notes"] + suspicion(table["rank_ic"].max()),
        "settings": fixed | used | swept,
        "device": chosen.name,
        "hardware": chosen.description,
        "data": deepcopy(inputs.bars.check),
    }
    return Sweep(table, pd.concat(returns, axis=1, keys=table.index), best, summary)


def _combinations(given: dict[str, Any], values: list[Any]) -> list[list[Settings]]:
    """By horizon, each once."""
    lists = [listed(name, own) for name, own in zip(SWEPT, values, strict=True)]
    if (count := math.prod(map(len, lists))) > _MOST_COMBINATIONS:
        raise InputError(
            f"That is {count:,} combinations, and the limit is {_MOST_COMBINATIONS:,}."
        )
    groups: dict[int, dict[object, Settings]] = {}
    for combination in product(*lists):
        own = given | dict(zip(SWEPT, combination, strict=True))
        if not _is_penalised(own["model"]):
            own["alpha"] = run.DEFAULTS["alpha"]
        if _is_linear(own["model"]) and not all(map(_is_linear, lists[1])):
            own["model_params"] = None
        own["model_params"] = _own_params(own["model"], own["model_params"])
        settings = Settings.of(own)
        recipe = settings.recipe
        model = recipe.model if isinstance(recipe.model, str) else id(recipe.model)
        key = model, recipe.components, recipe.penalty
        groups.setdefault(settings.horizon, {}).setdefault(key, settings)
    return [list(group.values()) for group in groups.values()]


def _own_params(model: object, params: Any) -> Any:
    """``mlp__hidden`` is for that model alone."""
    if not isinstance(params, Mapping):
        return params
    found = {}
    for key, value in params.items():
        owner, _, name = str(key).partition("__")
        if owner not in NAMES:
            found[key] = value
        elif isinstance(model, str) and owner == model.strip().lower():
            found[name] = value
    return found


def _is_linear(model: object) -> bool:
    return isinstance(model, str) and model.strip().lower() in LINEAR


def _is_penalised(model: object) -> bool:
    return _is_linear(model) and str(model).strip().lower() != "ols"


def _rules(trading: dict[str, Any], horizon: int, counts: Any) -> Rules:
    sized = sized_to(counts) if trading["top"] is None else {"short": False}
    chosen = {name: value for name, value in trading.items() if value is not None}
    return Rules.of({"rebalance": horizon, "neutral": None} | sized | chosen)


def _tried(
    pool: Workers,
    device: Device,
    device_name: str,
    inputs: Inputs,
    groups: list[list[Settings]],
    venue: Venue,
    trading: dict[str, Any],
) -> Generator[tuple[dict[str, Any], Book]]:
    """The device is not held while a worker is awaited, since that may be in this process."""

    def is_sent(settings: Settings) -> bool:
        return pool.client is not None and not settings.recipe.is_linear

    sent = [own for group in groups for own in group if is_sent(own)]
    arriving = pool.map(partial(_scores_alone, inputs, device_name), sent)
    with device.active():
        panel = Panel(device, inputs)
    for group in groups:
        with device.active():
            trial = _Trial(panel, group[0], venue, trading)
            for fitted in trial.fitting.fit(
                [own.recipe for own in group if not is_sent(own)], _quiet
            ):
                yield trial.judge(fitted.recipe, fitted.scores)
        for settings in filter(is_sent, group):
            scores = next(arriving)
            with device.active():
                yield trial.judge(settings.recipe, device.put(scores))


def _scores_alone(inputs: Inputs, device_name: str, settings: Settings) -> Array:
    device = device_for(device_name, inputs, [settings])
    with device.active():
        fitting = Fitting(Panel(device, inputs), settings)
        return device.get(next(fitting.fit([settings.recipe], _quiet)).scores)


def _quiet(done: int, total: int) -> None:
    """Progress is counted in combinations, not in their folds."""


class _Trial:
    """What one horizon's combinations share."""

    def __init__(
        self, panel: Panel, settings: Settings, venue: Venue, trading: dict[str, Any]
    ) -> None:
        device, rows, first = panel.device, panel.rows, settings.schedule.min_train
        self.fitting, self._horizon, self._venue = Fitting(panel, settings), settings.horizon, venue
        slots, bounds = slice(*rows.bounds[[first, -1]]), rows.bounds[first:] - rows.bounds[first]
        places = device.get(rows.bars[slots]), device.get(rows.symbol_ids[slots])
        self._layout = Scored(np.zeros(0), *places, rows.dates[first:], bounds)
        self._rules = _rules(trading, self._horizon, np.diff(bounds))

    def judge(self, recipe: Recipe, scores: Array) -> tuple[dict[str, Any], Book]:
        arguments, by_date = recipe.as_arguments(), self.fitting.by_date(scores)[0]
        row = {"horizon": self._horizon} | {name: arguments[name] for name in SWEPT[1:]}
        row["alpha"] = row["alpha"] if _is_penalised(recipe.model) else None
        span = overlap(self._horizon, self._layout.dates)
        for name in ("rank_ic", "spread"):
            row[name], row[f"{name}_t"], *_ = overlap_t_test(by_date[name], span)
        scored = replace(self._layout, values=self.fitting.panel.device.get(scores))
        return row, Book.of(self._venue, scored, self._rules)


def _judge(table: pd.DataFrame, best: Backtest | None) -> dict[str, Any]:
    names = ("best_sharpe", "sharpe_hurdle", "deflated_sharpe", "deflated_sharpe_probability")
    if best is None:
        verdict = "No combination ever held a position: try a lower alpha."
        return {"best": None, **dict.fromkeys(names, math.nan), "verdict": verdict, "notes": []}
    ratio, root = best.summary["sharpe"], math.sqrt(best.summary["dates_a_year"])
    hurdle, probability = deflate(best.returns, table["sharpe"] / root)
    # A long-only book has the market's Sharpe ratio without any skill.
    active, sure = best.returns - best.benchmark, probability
    if not best.summary["settings"]["short"]:
        ratios = table["information_ratio"].where(table["sharpe"].notna()) / root
        sure = min(sure, deflate(active, ratios).probability) if active.std() > 0 else 0.0
    outcome = "It is significant."
    if sure <= 1 - LEVEL:
        outcome = "Luck could explain it."
        if probability > 1 - LEVEL:
            outcome = "But its lead over the equal-weighted universe could be luck."
    verdict = (
        f"The best of {len(table):,} has a net Sharpe ratio of {ratio:.2f}. Deflated for the "
        f"number tried it is {ratio - hurdle * root:.2f}, and above 0 with probability "
        f"{probability:.0%}. {outcome}"
    )
    row = int(table["sharpe"].argmax())
    figures = ratio, hurdle * root, ratio - hurdle * root, probability
    flat = int(table["sharpe"].isna().sum())
    return {
        "best": {"combination": row} | table[list(SWEPT)].astype(object).iloc[row].to_dict(),
        **dict(zip(names, figures, strict=True)),
        "verdict": verdict,
        "notes": [f"Combinations that never held a position: {flat:,}."] * bool(flat),
    }
