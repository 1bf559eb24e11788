"""``evaluate``: whether scores predict returns, for how long, and what they resemble."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars, Keyed, read_bars, trailing_volatility
from hpfin.device import Device, choose_device
from hpfin.errors import listed, one_of, real_number, whole_number
from hpfin.io import Source
from hpfin.portfolio.scored import Floats, Scored
from hpfin.validation import MeanTest, evaluate_dates, overlap, overlap_t_test, suspicion, verdict
from hpfin_kernels.date_correlations import date_correlations
from hpfin_kernels.dispatch import Array
from hpfin_kernels.layout import gather
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.returns import forward_returns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = ("ic", "rank_ic", "spread")
_MOST_QUANTILES, _MOST_SETTINGS = 100, 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    table: pd.DataFrame
    """A row a horizon: ``ic``, ``rank_ic`` and ``spread``, each with ``_t`` and ``_p``."""
    ic: pd.DataFrame
    """Dates x horizons: Pearson's correlation of score and forward return."""
    rank_ic: pd.DataFrame
    spread: pd.DataFrame
    """The return of the top tenth less that of the bottom tenth, before costs."""
    quantiles: pd.DataFrame
    """Quantiles x horizons, lowest scores first: the mean return less the date's mean."""
    decay: pd.DataFrame
    """On (horizon, delay): ``rank_ic`` and ``spread`` where the return starts that much later."""
    by_year: pd.DataFrame
    """On (horizon, year): the means."""
    autocorrelation: "pd.Series[float]"
    """By date: Spearman's correlation with the scored date before."""
    volatility_correlation: "pd.Series[float]"
    """By date: Spearman's correlation with trailing volatility."""
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Evaluation(\n{self.table.to_string(float_format='{:.4f}'.format)}\n)"

    def _repr_html_(self) -> str:
        return self.table.to_html()

    def plot(self, kind: str = "ic") -> "Figure":
        """One of ic, quantiles and decay."""
        from hpfin import plots

        figures = {
            "ic": lambda: plots.cumulative_ic(self.rank_ic),
            "quantiles": lambda: plots.quantile_returns(self.quantiles),
            "decay": lambda: plots.decay(self.decay["rank_ic"].unstack("horizon")),
        }
        return figures[one_of("kind", kind, figures)]()


def evaluate(
    scores: Keyed,
    bars: "Bars | Source",
    horizons: int | Iterable[int] = (1, 5, 20),
    *,
    quantiles: int = 5,
    delays: int | Iterable[int] = (0, 1, 2, 5, 10, 20),
    device: str = "auto",
) -> Evaluation:
    """Statistics of scores against the returns that follow them, with overlap-aware t-tests.

    A return runs from the score's own close to the symbol's last close within the horizon, so a
    stock that delists keeps it. Each horizon uses all the dates that it can, whatever the others.
    Names tied across a cut share the places left.

    Parameters
    ----------
    scores
        A Series on (date, symbol), anything that ``read_table`` takes, or a walk-forward. Scores
        that are missing, or have no bar in the universe, are left out.
    horizons, delays
        In calendar dates.
    quantiles
        How many equal groups.
    """
    spans, waits = _dates("horizons", horizons, 1), _dates("delays", delays, 0)
    real_number("quantiles", whole_number("quantiles", quantiles, 2), 2, _MOST_QUANTILES)
    bars = bars if isinstance(bars, Bars) else read_bars(bars, fields="close")
    scored = Scored.of(scores, bars)
    chosen = choose_device(device, lambda on: 100 * on.copies * len(bars) + on.scratch_bytes)
    with chosen.active():
        sections = _CrossSections(chosen, bars, scored)
        own = {span: sections.against_returns(span, 0, quantiles) for span in spans}
        delayed = {
            (span, wait): sections.against_returns(span, wait) if wait else own[span]
            for span in spans
            for wait in waits
        }
        likeness = {
            "autocorrelation": sections.against(_previous_scores(scored)),
            "volatility_correlation": sections.against(
                gather(trailing_volatility(bars), scored.bars)
            ),
        }

    def tests(table: pd.DataFrame, span: int, names: Iterable[str]) -> dict[str, MeanTest]:
        return {name: overlap_t_test(table[name], overlap(span, scored.dates)) for name in names}

    tested = {span: tests(table, span, _MEASURES) for span, table in own.items()}
    table = pd.DataFrame(map(_columns, tested.values()), pd.Index(spans, name="horizon"))
    table["dates"] = [own[span]["spread"].count() for span in spans]
    decay = [_columns(tests(later, key[0], _MEASURES[1:])) for key, later in delayed.items()]
    joined = pd.concat(own, names=["horizon"])
    years = pd.DatetimeIndex(joined.index.get_level_values("date")).year.rename("year")
    means = joined[list(range(1, quantiles + 1))].groupby("horizon", sort=False).mean()
    summary = {
        "horizons": {str(span): row.to_dict() for span, row in table.iterrows()},
        **{name: float(series.mean()) for name, series in likeness.items()},
        "verdicts": {str(span): verdict(t["rank_ic"], t["spread"]) for span, t in tested.items()},
        "notes": scored.notes + suspicion(table["rank_ic"].abs().max()),
        "scores": len(scored.values),
        "settings": {"horizons": spans, "quantiles": int(quantiles), "delays": waits},
        "device": chosen.name,
        "hardware": chosen.description,
        "data": deepcopy(bars.check),
    }
    by_date: dict[str, Any] = {name: joined[name].unstack("horizon")[spans] for name in _MEASURES}
    by_date |= {name: series.rename(name) for name, series in likeness.items()}
    return Evaluation(
        table=table,
        **by_date,
        quantiles=means.T.set_axis(pd.RangeIndex(1, quantiles + 1, name="quantile")),
        decay=pd.DataFrame(decay, pd.MultiIndex.from_tuples(delayed, names=["horizon", "delay"])),
        by_year=joined[list(_MEASURES)].groupby(["horizon", years]).mean().dropna(how="all"),
        summary=summary,
    )


class _CrossSections:
    """Scores on a device, ranked once for all that they are compared with."""

    def __init__(self, device: Device, bars: Bars, scored: Scored) -> None:
        self._device, self._scored, self._calendar = device, scored, len(bars.dates)
        self._index = bars.dates[scored.dates].rename("date")
        self._values, self._bounds = device.put(scored.values), device.put(scored.bounds)
        self._ranked = percentile_ranks(self._values, self._bounds[None], count_ties=True)
        slots, count = np.full(len(bars), -1), len(scored.bars)
        slots[scored.bars] = np.arange(count)
        slots[slots < 0] = np.arange(count, len(bars))
        self._close, self._date_ids = device.put(bars.prices["close"]), device.put(bars.date_ids)
        self._offsets, self._slots = device.put(bars.offsets), device.put(slots)

    def against_returns(self, horizon: int, delay: int, quantiles: int = 0) -> pd.DataFrame:
        """As ``evaluate_dates``; with quantiles, also those and Pearson's ``ic``."""
        device, values, scored = self._device, self._values, self._scored
        labelled = int(scored.dates.searchsorted(self._calendar - horizon - delay))
        horizon, delay = min(horizon, self._calendar), min(delay, self._calendar)
        returns = forward_returns(
            self._close, self._date_ids, self._offsets, horizon, self._slots, delay
        )[: len(values)]
        table, means = evaluate_dates(
            device, values, returns, returns, scored.bounds, labelled, quantiles, self._ranked
        )
        if quantiles:
            table["ic"] = device.get(date_correlations(values, returns, self._bounds))
            table.loc[labelled:, "ic"] = np.nan
            table[list(range(1, quantiles + 1))] = means
        return table.drop(columns=["reason", "mse"]).set_axis(self._index)

    def against(self, others: Floats) -> "pd.Series[float]":
        """Spearman's correlation, over the rows where the others are not NaN."""
        device, rows = self._device, np.flatnonzero(~np.isnan(others))
        bounds = rows.searchsorted(self._scored.bounds)
        found, kept = np.full(len(self._index), np.nan), np.diff(bounds) > 0
        if len(rows):
            edges = device.put(np.unique(bounds))

            def ranks(values: Floats) -> Array:
                chosen = device.put(gather(values, rows))
                return percentile_ranks(chosen, edges[None], count_ties=False)[0]

            pair = ranks(self._scored.values), ranks(others)
            found[kept] = device.get(date_correlations(*pair, edges))
        return pd.Series(found, self._index)


def _previous_scores(scored: Scored) -> Floats:
    """By row: its symbol's score on the scored date before, or NaN."""
    out, latest = np.empty(len(scored.values)), np.full(scored.symbols.max() + 1, np.nan)
    for first, stop in zip(scored.bounds[:-1], scored.bounds[1:], strict=True):
        symbols = scored.symbols[first:stop]
        out[first:stop] = latest[symbols]
        latest.fill(np.nan)
        latest[symbols] = scored.values[first:stop]
    return out


def _dates(name: str, given: object, least: int) -> list[int]:
    values = listed(name, given, _MOST_SETTINGS)
    return list(dict.fromkeys(whole_number(f"each of {name}", own, least) for own in values))


def _columns(tests: dict[str, MeanTest]) -> dict[str, float]:
    ends = ("", "_t", "_p")
    return {name + end: v for name, t in tests.items() for end, v in zip(ends, t, strict=False)}
