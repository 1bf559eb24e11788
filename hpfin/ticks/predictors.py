"""``features``: what is known at each origin."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from hpfin.bars.features import Features, Output
from hpfin.device import Device
from hpfin.errors import InputError, listed, one_of, whole_number
from hpfin.io import Source
from hpfin.ticks.collection import Ticks
from hpfin.ticks.days import Stretch
from hpfin.ticks.labels import origin_index, with_origins
from hpfin.ticks.reading import as_ticks
from hpfin.ticks.settings import BySymbol, TickSizes, by_symbol
from hpfin_kernels.dispatch import Array
from hpfin_kernels.imbalance import OrderFlow
from hpfin_kernels.tick_cleaning import UNITS
from hpfin_kernels.tick_clocks import CLOCKS, EDGES, PREDICTORS, Windows
from hpfin_kernels.tick_lags import VARIABLES, Lagged

SETS = ("raw", "imbalance", *CLOCKS)
FLOW_WINDOWS = (1, 2, 5, 10, 20, 50)
MOST_LAGS = 5_000

_SHARES_IF_UNKNOWN = 1e6


@dataclass(frozen=True)
class Predictors:
    """Which columns to make."""

    sets: tuple[str, ...]
    lags: int
    flow_windows: tuple[int, ...]
    ticks: TickSizes
    shares: Mapping[str | None, float]

    @classmethod
    def of(
        cls, sets: object, lags: object, flow_windows: object, tick: object, shares: object
    ) -> "Predictors":
        names = [one_of("each of sets", name, (*SETS, "all")) for name in listed("sets", sets)]
        if (count := whole_number("lags", lags, 1)) > MOST_LAGS:
            raise InputError(f"lags must be at most {MOST_LAGS:,}, not {count:,}.")
        windows = listed("flow_windows", flow_windows, 1_000)
        return cls(
            SETS if "all" in names else tuple(dict.fromkeys(names)),
            count,
            tuple(dict.fromkeys(whole_number("each of flow_windows", n, 1) for n in windows)),
            TickSizes.of(tick),
            by_symbol("shares_outstanding", shares, 1),
        )

    @property
    def history(self) -> int:
        """The quotes and trades that an origin needs."""
        return self.lags if "raw" in self.sets else 0

    @cached_property
    def layout(self) -> list[tuple[str, str, str]]:
        """Each column's set, variable and name."""
        return [(name, *column) for name in self.sets for column in self._columns(name)]

    @cached_property
    def columns(self) -> "pd.Index[str]":
        return pd.Index([name for *_, name in self.layout])

    @cached_property
    def first_columns(self) -> dict[str, int]:
        sets = [name for name, *_ in self.layout]
        return {name: sets.index(name) for name in self.sets}

    def writer(self, device: Device, symbol: str, stretch: Stretch) -> "Writer":
        return Writer(self, device, symbol, stretch)

    def _columns(self, name: str) -> list[tuple[str, str]]:
        if name == "raw":
            return [(own, f"{own}_lag{lag}") for own in VARIABLES for lag in range(self.lags)]
        if name == "imbalance":
            return [("obi", "obi"), *(("ofi", f"ofi_{count}") for count in self.flow_windows)]
        return [(own, f"{name}_{own}_{a}_{b}") for a, b in pairwise(EDGES) for own in PREDICTORS]


class Writer:
    """One stretch's running totals, from which any of its origins' rows are written."""

    def __init__(self, wanted: Predictors, device: Device, symbol: str, stretch: Stretch) -> None:
        """The stretch is on the device already."""
        self._wanted, self._device, self._quotes = wanted, device, stretch.quotes
        self._tick = wanted.ticks.for_symbol(symbol)
        shares = wanted.shares.get(symbol.upper(), wanted.shares.get(None, _SHARES_IF_UNKNOWN))
        if "raw" in wanted.sets:
            self._lagged = Lagged.of(*stretch)
        if "imbalance" in wanted.sets:
            self._flow = OrderFlow.of(stretch.quotes)
        if clocks := [name for name in wanted.sets if name in CLOCKS]:
            self._windows = Windows.of(*stretch, clocks, UNITS, shares)

    def rows(self, origins: Array) -> Array:
        """In float32."""
        out = self._device.xp.empty((len(origins), len(self._wanted.columns)), dtype=np.float32)
        self.fill(origins, out)
        return out

    def fill(self, origins: Array, out: Array) -> None:
        wanted, put, at = self._wanted, self._device.put, self._wanted.first_columns
        if "raw" in at:
            tick, xp = self._tick, self._device.xp
            ticks = self._quotes.tick[origins] if tick is None else xp.full(len(origins), tick)
            self._lagged.fill(origins, ticks, wanted.lags, out, at["raw"])
        if "imbalance" in at:
            windows = [min(count, len(self._quotes.time)) for count in wanted.flow_windows]
            self._flow.fill(origins, put(np.array(windows)), out, at["imbalance"])
        if places := [at[name] for name in wanted.sets if name in CLOCKS]:
            self._windows.fill(origins, out, put(np.array(places)))


def features(
    ticks: "Ticks | Source",
    lags: int = 50,
    *,
    sets: str | Iterable[str] = "raw",
    tick: BySymbol = None,
    flow_windows: int | Iterable[int] = FLOW_WINDOWS,
    shares_outstanding: BySymbol = None,
    dtype: DTypeLike = "float64",
    output: str = "numpy",
    device: str = "auto",
) -> Features:
    """A row for each origin, on (symbol, time), made only of what came before it.

    Parameters
    ----------
    sets
        Any of these, or ``"all"``:

        - ``"raw"``: the price, size and sign of the latest ``lags`` trades, and the bid, ask and
          their sizes of the latest ``lags`` quotes. Prices are (price - the origin's mid) / tick,
          and sizes log(1 + size). Origins with fewer of either give no row.
        - ``"imbalance"``: that of the book, and that of the order flow over each of
          ``flow_windows`` quote updates.
        - ``"calendar"``, ``"transaction"``, ``"volume"``: 13 predictors in nine windows.
    tick
        One size, or one for each symbol. By default, as far as the day's quotes have shown it.
    shares_outstanding
        For the turnover, which without it is in millions of shares.
    dtype, output, device
        As in ``logdiff_grid``.
    """
    wanted = Predictors.of(sets, lags, flow_windows, tick, shares_outstanding)
    form, parts = Output.of(dtype, output), with_origins(as_ticks(ticks), wanted.history)
    starts = np.cumsum([0, *(len(origins) for *_, origins in parts)]).tolist()
    shape = starts[-1], len(wanted.columns)
    chosen, kind = form.place(
        device,
        lambda on: shape[0] * (shape[1] * form.cell.itemsize + 32),
        "Take it a symbol-day at a time, as in `for day in ticks`, or use dtype='float32'",
    )
    with chosen.active():
        values = chosen.xp.empty(shape, dtype=form.cell)

        def fill(number: int) -> None:
            day, stretch, origins = parts[number]
            writer = wanted.writer(chosen, day.symbol, stretch.on(chosen))
            writer.fill(chosen.put(origins), values[starts[number] : starts[number + 1]])

        list(chosen.map(fill, range(len(parts))))
    return Features(kind.give(values), origin_index(parts), wanted.columns)
