"""The labelled origins of some days, as rows for the study's models."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.io.dates import Integers
from hpfin.ticks.contenders import Rows
from hpfin.ticks.days import Day, Stretch
from hpfin.ticks.labels import moves_of
from hpfin.ticks.plan import Plan
from hpfin_kernels.dispatch import Array
from hpfin_kernels.tick_labels import NEVER, OUTCOMES, Moves, entries, fill_outcomes

_CELLS_AT_ONCE = 1 << 24
_PROFITS = slice(OUTCOMES.index("buy_bps"), None)


class Sample(NamedTuple):
    """Each field has a row an origin."""

    rows: Rows
    days: Integers
    """Positions among the days that were asked for."""
    times: Integers
    ends: Integers
    momentum: NDArray[np.float64]
    """1 for up, 0 for down."""
    duration: NDArray[np.float64]
    """log(1 + shares)."""
    profits: NDArray[np.float64]
    """Latencies x (buy, sell)."""

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array) -> "Sample":
        fields: list[Array] = [field[rows] for field in self]
        return Sample(*fields)


def training_sample(plan: Plan, device: Device, days: Sequence[Day]) -> Sample | None:
    """Past ``max_rows``, evenly spaced ones."""
    count = sum(len(own.origins) for own in _labelled(plan, device, days))
    chosen = np.arange(kept := min(count, plan.max_rows)) * count // max(kept, 1)
    parts, done = list[Sample](), 0
    for own in _labelled(plan, device, days):
        first, stop = chosen.searchsorted((done, done + len(own.origins)))
        parts += own.samples(chosen[first:stop] - done, ())
        done += len(own.origins)
    return Sample.joined(parts) if parts else None


def tested_samples(plan: Plan, device: Device, days: Sequence[Day]) -> Iterator[Sample]:
    """Every labelled origin, in blocks."""
    parts: list[Sample] = []
    for own in _labelled(plan, device, days):
        for part in own.samples(np.arange(len(own.origins)), plan.latencies):
            if sum(held.rows.size for held in (*parts, part)) > _CELLS_AT_ONCE and parts:
                yield Sample.joined(parts)
                parts = []
            parts.append(part)
    if parts:
        yield Sample.joined(parts)


class _Labelled:
    """A stretch on the device, and those of its origins that have history and a label."""

    def __init__(self, plan: Plan, device: Device, day: Day, number: int, stretch: Stretch) -> None:
        self._plan, self._device, self._symbol, self._number = plan, device, day.symbol, number
        self._times, self.origins = stretch.quotes.time, stretch.origins(plan.predictors.history)
        if len(self.origins):
            with device.active():
                self._stretch = stretch.on(device)
                self._moves: Moves = moves_of(day, self._stretch, plan.move)
                self.origins = self.origins[self._outcomes(self.origins, plan.latency)[1] != NEVER]

    def samples(self, chosen: Integers, latencies: Sequence[int]) -> Iterator[Sample]:
        device, wanted = self._device, self._plan.predictors
        if not len(chosen):
            return
        with device.active():
            writer = wanted.writer(device, self._symbol, self._stretch)
            every = self.origins[chosen]
            found, ends = self._outcomes(every, self._plan.latency)
            profits = np.empty((len(every), len(latencies), 2))
            for number, latency in enumerate(latencies):
                profits[:, number] = self._outcomes(every, latency)[0][_PROFITS].T
        labels = (found[0] + 1) / 2, np.log1p(found[1].clip(0))
        rest = np.full(len(every), self._number), self._times[every], ends, *labels, profits
        step = max(1, _CELLS_AT_ONCE // len(wanted.columns))
        for first in range(0, len(chosen), step):
            part = slice(first, first + step)
            with device.active():
                rows = device.get(writer.rows(device.put(every[part])))
            fields: list[Array] = [field[part] for field in rest]
            yield Sample(rows, *fields)

    def _outcomes(self, origins: Integers, latency: int) -> tuple[NDArray[np.float64], Integers]:
        device, xp = self._device, self._device.xp
        out, ends = xp.empty((len(OUTCOMES), len(origins))), xp.empty(len(origins), dtype=np.int64)
        start = entries(*self._stretch, device.put(origins), latency)
        fill_outcomes(*self._stretch, self._moves, start, out, ends, 0)
        return device.get(out), device.get(ends)


def _labelled(plan: Plan, device: Device, days: Sequence[Day]) -> Iterator[_Labelled]:
    for number, day in enumerate(days):
        for stretch in day.load():
            yield _Labelled(plan, device, day, number, stretch)
