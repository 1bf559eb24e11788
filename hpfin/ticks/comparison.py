"""``study``: models and feature sets compared on the next move, in rolling folds of whole days."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpfin.catalogue import missing_extra
from hpfin.device import choose_device
from hpfin.errors import InputError, one_of
from hpfin.io import Source
from hpfin.io.checkpoints import digest
from hpfin.io.dates import DAY, SECOND
from hpfin.parallel import Scheduler, open_workers
from hpfin.ticks.check import check_notes, some
from hpfin.ticks.collection import Ticks
from hpfin.ticks.contenders import MODELS
from hpfin.ticks.fold import FEWEST_ROWS, run_fold
from hpfin.ticks.plan import LATENCIES, SETS, TARGETS, Fold, Plan
from hpfin.ticks.reading import Progress, by_symbol_day
from hpfin.ticks.settings import BySymbol, Duration, spell_time, with_defaults
from hpfin.ticks.tables import Tally
from hpfin.ticks.wording import best_of, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Each figure ``x`` has its standard error across days beside it, as ``x_se``."""

    scores: pd.DataFrame
    """On (model, set): ``accuracy``; its ``gain`` over the majority guess; ``net_bps``, the profit
    a trade after crossing the spread; and ``r2`` for log(1 + duration)."""
    by_symbol: pd.DataFrame
    """The same for each symbol, with its numbers of test days, origins and distinct outcomes."""
    by_day: pd.DataFrame
    profit: pd.DataFrame
    """On (model, set, latency in seconds): a trade's profit before and after the spread."""
    importance: pd.DataFrame
    """On (target, variable): what it gains ``alone`` in a linear model, and what each model loses
    when it is shuffled."""
    folds: pd.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return "Study(" + "\n      ".join(self.summary["verdict"]) + ")"

    def _repr_html_(self) -> str:
        return self.scores.to_html()

    @property
    def best_profit(self) -> pd.DataFrame:
        """The most accurate contender's rows of ``profit``, by the latencies' names."""
        best, table = self.summary["best"]["momentum"], self.profit.reset_index()
        if best:
            table = table[(table["model"] == best["model"]) & (table["set"] == best["set"])]
        names = [spell_time(round(seconds * SECOND)) for seconds in table["latency"]]
        return table.drop(columns=self.profit.index.names).set_axis(pd.Index(names, name="latency"))

    def plot(self, kind: str = "accuracy") -> "Figure":
        """``accuracy``, ``r2``, ``latency``, or by variable ``momentum`` or ``duration``."""
        from hpfin import plots

        kind = one_of("kind", kind, ("accuracy", "r2", "latency", *TARGETS))
        target = "duration" if kind in ("r2", "duration") else "momentum"
        if not (best := self.summary["best"][target]):
            raise InputError(f"kind={kind!r} needs the {target} among the targets.")
        if kind in TARGETS:
            return plots.variable_importance(
                pd.DataFrame(self.importance.loc[target]), best["model"], target
            )
        if kind == "latency":
            return plots.profit_by_latency(self.best_profit)
        return plots.contender_scores(self.scores, kind)


def study(
    ticks: "Ticks | Source",
    k: float = 1,
    tick: BySymbol = None,
    *,
    rule: str | None = None,
    latency: Duration = 0,
    latencies: str | Iterable[Duration] = LATENCIES,
    lags: int = 50,
    train_days: int = 10,
    test_days: int = 5,
    models: str | Iterable[str] | None = None,
    sets: str | Iterable[str] = SETS,
    clocks: str | Iterable[str] | None = "transaction",
    targets: str | Iterable[str] = TARGETS,
    model_params: Mapping[str, Any] | None = None,
    max_rows: int = 100_000,
    seed: int = 0,
    device: str = "auto",
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
) -> Study:
    """For each symbol, fit on ``train_days`` whole days, test on the next ``test_days``, and roll.

    No label crosses a day, so none reaches a test day. If the ticks have a ``store``, it keeps each
    finished fold, and a repeated call takes those up.

    Parameters
    ----------
    k, tick, rule, latency
        As in ``momentum``. The models learn and are scored at this latency.
    latencies
        At which the same calls are traded.
    models
        Of logistic, elastic_net, random_forest, boosted_trees and mlp; by default all whose
        libraries are installed. The majority guess always stands beside them.
    sets
        ``"raw"`` is the seven variables at ``lags`` lags. ``"expert"`` is the two imbalances, and
        the 13 predictors on each of ``clocks``. All sets are compared on the same origins.
    model_params
        As in ``{"random_forest__max_depth": 6}``.
    max_rows
        A fold with more training origins takes this many, evenly spaced. All test origins count.
    workers, scheduler
        So many new processes, or a Dask cluster's address or ``Client``.
    """
    plan, report = Plan.of(locals()), progress or (lambda *_: None)
    if scheduler is None:
        choose_device(device, tensors=True)
    with (
        open_workers(workers, scheduler, device) as pool,
        by_symbol_day(ticks, pool, progress) as ticks,
    ):
        folds, checkpoints = plan.folds(ticks.symbol_days), ticks.symbol_days[0].store
        pool.check_shared([checkpoints.folder] if checkpoints.folder else [])
        resumed = sum(checkpoints.has(_key(plan, device, fold)) for fold in folds)
        results: list[dict[str, Any]] = []
        report("folds", 0, len(folds))
        for result in pool.map(partial(_run, plan, device), folds):
            results.append(
                result | {"sums": result["sums"] and checkpoints.fetch(result["sums"])[0]}
            )
            report("folds", len(results), len(folds))

    fitted = [(fold, own["sums"]) for fold, own in zip(folds, results, strict=True) if own["sums"]]
    if not any(sums["origins"].any() for _, sums in fitted):
        raise InputError(
            f"No fold has {FEWEST_ROWS} labelled origins to train on and one to test. An origin "
            f"needs lags={plan.predictors.history} quotes and trades before it, and a move of "
            f"k={plan.move.k:g} ticks after it, on its own day. Lower either, or check the tick "
            "and the hours."
        )
    tally = Tally.of(plan, [day for fold, _ in fitted for day in fold.test], [s for _, s in fitted])
    scores, counts = tally.scores(), tally.counts()
    summary = {
        "verdict": verdict(scores, counts, tally.commoner_share(), plan.latency),
        "best": {"momentum": best_of(scores, "accuracy"), "duration": best_of(scores, "r2")},
        "commoner_share": tally.commoner_share(),
        "test_days": counts["days"],
        "origins": counts["origins"],
        "outcomes": counts["outcomes"],
        "folds": len(fitted),
        "folds_resumed": resumed,
        "scores": scores.reset_index().to_dict("records"),
        "notes": _notes(plan, ticks, tally, len(folds) - len(fitted), named=models is not None),
        "settings": plan.as_arguments(),
        "hardware": " and ".join(sorted({own["hardware"] for own in results})),
        "device": " and ".join(sorted({own["device"] for own in results})),
        "data": deepcopy(ticks.check),
    }
    tables = tally.by_symbol(), tally.by_day(), tally.profit(), tally.importance()
    return Study(scores, *tables, _fold_table(folds, results), summary)


def check_settings(given: Mapping[str, Any]) -> None:
    """Refuse bad arguments of ``study`` before any data is read."""
    Plan.of(with_defaults(study, given))


def _key(plan: Plan, device: str, fold: Fold) -> str:
    return digest(plan, device, [[day.key for day in days] for days in fold])


def _run(plan: Plan, device: str, fold: Fold) -> Any:
    return fold.train[0].store.once(_key(plan, device, fold), partial(run_fold, plan, device, fold))


def _fold_table(folds: list[Fold], results: list[dict[str, Any]]) -> pd.DataFrame:
    names = ("train_start", "train_end", "test_start", "test_end")
    rows = []
    for (train, test), result in zip(folds, results, strict=True):
        dates = (pd.Timestamp(day.day * DAY) for day in (train[0], train[-1], test[0], test[-1]))
        tested = int(result["sums"]["origins"].sum()) if result["sums"] else 0
        counts = {"n_train": result["rows"], "n_test": tested}
        rows.append({"symbol": train[0].symbol, **dict(zip(names, dates, strict=True)), **counts})
    return pd.DataFrame(rows).rename_axis("fold")


def _notes(plan: Plan, ticks: Ticks, tally: Tally, skipped: int, *, named: bool) -> list[str]:
    notes = check_notes(ticks.check)
    if not named:
        notes += [f"Left out: {advice}" for advice in filter(None, map(missing_extra, MODELS))]
    if untested := sorted(set(ticks.symbols) - set(tally.symbols)):
        notes.append(f"Too few days or origins to test: {some(untested)}.")
    if unknown := sorted(
        map(str, plan.move.ticks.given.keys() - {None, *map(str.upper, ticks.symbols)})
    ):
        notes.append(f"A tick is given for symbols that are not in the data: {some(unknown)}.")
    if skipped:
        notes.append(f"Folds left out, with under {FEWEST_ROWS} origins to train on: {skipped:,}.")
    step = round(ticks.check["resolution_seconds"] * SECOND)
    if step > 10**6 and "momentum" in plan.targets:
        notes.append(
            f"The stamps are {spell_time(step)} apart at the closest, so a shorter latency counts "
            "as none, and each origin stands at the end of its stamp."
        )
    return notes
