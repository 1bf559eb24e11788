"""The log-difference grid as a matrix, and its labels, for the caller's own models."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from hpfin.arrays import Kind, on_host
from hpfin.bars.grid import LAGS, SHIFTS, Grid
from hpfin.bars.panel import Bars
from hpfin.bars.reading import read_bars
from hpfin.bars.rows import Rows
from hpfin.device import Device, choose_device
from hpfin.errors import InputError, one_of, whole_number
from hpfin.io import Source
from hpfin_kernels.grid_rows import grid_rows


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """A matrix with named rows and columns."""

    values: Any
    """A C-contiguous NumPy array, CuPy array or torch tensor."""
    index: pd.MultiIndex
    columns: "pd.Index[str]"

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"Features({len(self):,} rows, {len(self.columns):,} columns, {self.values.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(on_host(self.values), dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), len(self.columns)

    def to_frame(self) -> pd.DataFrame:
        """It shares the memory of ``values``, unless that is on a GPU."""
        return pd.DataFrame(on_host(self.values), self.index, self.columns, copy=False)


@dataclass(frozen=True)
class Output:
    """The kind of array in which features are wanted."""

    cell: np.dtype[Any]
    library: str

    @classmethod
    def of(cls, dtype: DTypeLike, output: object) -> "Output":
        cell = np.dtype(one_of("dtype", _type_name(dtype), ("float64", "float32")))
        library = one_of("output", output, ("numpy", "cupy", "torch"))
        if find_spec(library) is None:
            extra = "cuda" if library == "cupy" else library
            raise InputError(f'output={library!r} needs an extra: pip install ".[{extra}]".')
        return cls(cell, library)

    def place(
        self, device: str, needs: Callable[[Device], int], remedy: str
    ) -> tuple[Device, Kind]:
        """Where to write them, and how to hand them over."""
        if device == "auto":
            device = {"numpy": "cpu", "cupy": "cuda"}.get(self.library, device)
        chosen = choose_device(device, needs, remedy)
        if self.library == "torch":
            return chosen, Kind("torch", chosen.gpu)
        return chosen, Kind() if self.library == "numpy" else Kind("cupy", chosen.gpu or 0)


def logdiff_grid(
    bars: "Bars | Source",
    dtype: DTypeLike = "float64",
    *,
    fields: str | Iterable[str] | None = None,
    lags: int | Iterable[int] = LAGS,
    shifts: int | Iterable[int] = SHIFTS,
    output: str = "numpy",
    device: str = "auto",
) -> Features:
    """The columns ``logdiff_{f1}_{f2}{lag}_shift{shift}``, with rows sorted by (date, symbol).

    Over a symbol's own consecutive bars, a column at t is log f1[t - shift] minus
    log f2[t - shift - lag]. A symbol's first max(lags) + max(shifts) bars give no row, nor do bars
    outside the universe, so there is no NaN. A grid that does not fit in memory is refused.

    Parameters
    ----------
    bars
        ``Bars``, or anything that ``read_bars`` takes.
    dtype
        float64 or float32. Differences are taken in float64, and rounded once.
    fields, lags, shifts
        As in ``walk_forward``. The defaults give 1440 columns, or 90 for closes alone.
    output
        ``"numpy"``, ``"cupy"`` or ``"torch"``. The last two stay on the GPU that made them.
    device
        With NumPy output, ``"auto"`` is the CPU: it writes the grid faster than a bus carries it.
    """
    return next(_blocks(bars, None, dtype, fields, lags, shifts, output, device))


def logdiff_blocks(
    bars: "Bars | Source",
    dates: int = 20,
    dtype: DTypeLike = "float64",
    *,
    fields: str | Iterable[str] | None = None,
    lags: int | Iterable[int] = LAGS,
    shifts: int | Iterable[int] = SHIFTS,
    output: str = "numpy",
    device: str = "auto",
) -> Iterator[Features]:
    """The rows of ``logdiff_grid``, bit for bit, in blocks of this many dates, oldest first.

    Each block is made when it is asked for, so memory holds only those that the caller keeps.
    """
    size = whole_number("dates", dates, 1)
    return _blocks(bars, size, dtype, fields, lags, shifts, output, device)


def forward_labels(bars: "Bars | Source", horizon: int = 20) -> pd.DataFrame:
    """The walk-forward's labels, ``forward_return`` and its ``rank``, on (date, symbol).

    The return runs to the symbol's last close within ``horizon`` calendar dates. Its rank among
    the date's members is average rank / n. Both are NaN on the last ``horizon`` dates alone.
    """
    horizon = whole_number("horizon", horizon, 1)
    bars, cpu = bars if isinstance(bars, Bars) else read_bars(bars), choose_device("cpu")
    with cpu.active():
        rows = Rows.of(cpu, bars, 0)
        table = np.stack(rows.returns_and_labels(horizon))[:, : rows.bounds[-1]]
        table[:, rows.bounds[rows.dates.searchsorted(len(bars.dates) - horizon)] :] = np.nan
        index = rows.index(cpu, bars, range(len(rows.dates)))
    return pd.DataFrame(table.T, index, ["forward_return", "rank"], copy=False)


def _blocks(
    source: "Bars | Source",
    size: int | None,
    dtype: DTypeLike,
    fields: str | Iterable[str] | None,
    lags: int | Iterable[int],
    shifts: int | Iterable[int],
    output: str,
    device: str,
) -> Iterator[Features]:
    """Not itself a generator, so that a bad setting is refused at the call."""
    form = Output.of(dtype, output)
    grid = None if fields is None else Grid.of(fields, lags, shifts)
    bars = source if isinstance(source, Bars) else read_bars(source, fields=fields)
    grid = grid or Grid.of(bars.fields, lags, shifts)
    grid.check_bars(bars)

    most = int(np.maximum(np.diff(bars.offsets) - grid.depth, 0).sum())
    if bars.members is not None:
        most = min(most, int(bars.members.sum()))
    most = most if size is None else min(most, size * len(bars.symbols))
    per_bar = 8 * len(grid.fields) + 32
    chosen, kind = form.place(
        device,
        lambda on: most * grid.width * form.cell.itemsize + per_bar * on.copies * len(bars),
        "Take it a few dates at a time with hpfin.logdiff_blocks, or use dtype='float32'",
    )
    return _write_blocks(chosen, bars, grid, size, form.cell, kind)


def _write_blocks(
    device: Device, bars: Bars, grid: Grid, size: int | None, cell: np.dtype[Any], kind: Kind
) -> Iterator[Features]:
    xp = device.xp
    with device.active():
        rows = Rows.of(device, bars, grid.depth)
        logs = xp.empty((len(bars), len(grid.fields)))
        for position, name in enumerate(grid.fields):
            logs[:, position] = xp.log(device.put(bars.prices[name]))
        reach, bar_of_slot = device.put(grid.reach), rows.bars
    every = range(len(rows.dates))
    if not every:
        raise InputError(f"No member of the universe has the {grid.depth + 1} bars of a row.")

    def write(dates: range) -> Features:
        slots = rows.between(dates)
        with device.active():
            values = xp.empty((len(slots), grid.width), dtype=cell)
            grid_rows(logs, reach, bar_of_slot[slots.start : slots.stop], values)
            index = rows.index(device, bars, dates)
        return Features(kind.give(values), index, grid.columns)

    step = size or len(every)
    yield from map(write, (every[first : first + step] for first in every[::step]))


def _type_name(dtype: DTypeLike) -> str:
    try:
        return np.dtype(dtype).name
    except TypeError:
        return str(dtype).removeprefix("torch.")
