"""What happens after each origin: the next move of the quote, and returns over forward windows."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from hpfin.device import Device, choose_device
from hpfin.errors import InputError, listed
from hpfin.io import Source
from hpfin.io.dates import Integers
from hpfin.ticks.collection import Ticks, event_index
from hpfin.ticks.days import Day, Stretch
from hpfin.ticks.reading import as_ticks
from hpfin.ticks.settings import BySymbol, Duration, Move, nanoseconds, spell_time
from hpfin_kernels.dispatch import Array
from hpfin_kernels.tick_labels import OUTCOMES, Moves, entries, fill_outcomes, find_moves
from hpfin_kernels.tick_returns import window_returns

HORIZONS = ("5s", "30s", "10trades", "200trades", "1000shares", "20000shares")

_Fill = Callable[[Day, Stretch, Array, int], None]


def momentum(
    ticks: "Ticks | Source",
    k: float = 1,
    tick: BySymbol = None,
    *,
    rule: str | None = None,
    latency: Duration = 0,
    device: str = "auto",
) -> pd.DataFrame:
    """For each quote that is neither locked nor crossed, its next move of ``k`` ticks.

    That is the first later such quote whose bid and ask are both at least ``k`` ticks higher, or
    both that much lower. If the day or a halt comes first, the whole row is missing.

    Parameters
    ----------
    tick
        One size, or one for each symbol. By default it is read from the day's quotes.
    rule
        ``"both"``, or ``"mid"`` for a move of the midpoint, which is the default for a
        fractional ``k``.
    latency
        Seconds, or text such as ``"5ms"``. The move is counted from the quote in force by then.
    device
        ``"auto"`` is the CPU: it labels a quote faster than a bus carries it.

    Returns
    -------
    On (symbol, time): ``momentum``, +1 or -1; ``duration``, the shares traded after the origin, up
    to and including the move; the ``seconds`` and ``trades`` until then; ``buy_bps`` and
    ``sell_bps``, each trade's profit after crossing the spread both ways; and its time, ``end``.
    """
    move, delay = Move.of(k, rule, tick), nanoseconds("latency", latency)
    chosen, parts = _prepare(ticks, device)
    count = sum(len(origins) for *_, origins in parts)
    with chosen.active():
        xp = chosen.xp
        out, ends = xp.empty((len(OUTCOMES), count)), xp.empty(count, dtype=np.int64)

        def fill(day: Day, stretch: Stretch, origins: Array, at: int) -> None:
            start = entries(*stretch, origins, delay)
            fill_outcomes(*stretch, moves_of(day, stretch, move), start, out, ends, at)

        index = _fill_all(chosen, parts, fill)
        frame = pd.DataFrame(chosen.get(out).T, index, OUTCOMES, copy=False)
        frame["end"] = pd.Series(chosen.get(ends).view("datetime64[ns]"), index, copy=False)
    return frame


def forward_returns(
    ticks: "Ticks | Source",
    horizons: str | Iterable[str] = HORIZONS,
    *,
    latency: Duration = 0,
    device: str = "auto",
) -> pd.DataFrame:
    """On ``momentum``'s rows: the mean trade price over a forward window, over the mid, less 1.

    A horizon is a time, a number of trades or a number of shares. The window leaves out the
    origin's own time. It is missing without a trade, or if too few are left for its count.

    Each gives ``return_H``; ``direction_H``, +1 if that exceeds the mean of the day's returns
    that were known by the origin, and else -1; and for trades and shares, ``seconds_H`` to fill it.
    """
    windows = parse_horizons(horizons)
    delay = nanoseconds("latency", latency)
    names = [
        f"{what}_{name}"
        for name, (clock, _) in windows.items()
        for what in ("return", "direction", "seconds")[: 2 + (clock != "calendar")]
    ]
    chosen, parts = _prepare(ticks, device)
    with chosen.active():
        out = chosen.xp.empty((len(names), sum(len(origins) for *_, origins in parts)))

        def fill(_: Day, stretch: Stretch, origins: Array, at: int) -> None:
            start, row = entries(*stretch, origins, delay), 0
            for clock, length in windows.values():
                found = window_returns(*stretch, origins, start, clock, length)
                found = found[:2] if clock == "calendar" else found
                out[row : row + len(found), at : at + len(origins)] = found
                row += len(found)

        index = _fill_all(chosen, parts, fill)
        return pd.DataFrame(chosen.get(out).T, index, names, copy=False)


def parse_horizons(horizons: object) -> dict[str, tuple[str, float]]:
    """Each one's clock and length, by its name."""
    return dict(map(_horizon, listed("horizons", horizons, 100)))


def moves_of(day: Day, stretch: Stretch, move: Move) -> Moves:
    given = move.ticks.for_symbol(day.symbol)
    return find_moves(
        stretch.quotes, move.k, given or day.tick, given=bool(given), by_mid=move.by_mid
    )


def with_origins(ticks: Ticks, lags: int = 0) -> list[tuple[Day, Stretch, Integers]]:
    """The stretches that have any."""
    parts = [(day, stretch, stretch.origins(lags)) for day, stretch in ticks.stretches()]
    return [part for part in parts if len(part[2])]


def origin_index(parts: list[tuple[Day, Stretch, Integers]]) -> pd.MultiIndex:
    def times(stretch: Stretch, origins: Integers) -> Any:
        unbroken = origins[-1] - origins[0] < len(origins)
        return stretch.quotes.time[slice(origins[0], origins[-1] + 1) if unbroken else origins]

    return event_index([(day.symbol, times(stretch, origins)) for day, stretch, origins in parts])


def _prepare(
    ticks: "Ticks | Source", device: str
) -> tuple[Device, list[tuple[Day, Stretch, Integers]]]:
    chosen = choose_device("cpu" if device == "auto" else device)
    return chosen, with_origins(as_ticks(ticks))


def _fill_all(
    device: Device, parts: list[tuple[Day, Stretch, Integers]], fill: _Fill
) -> pd.MultiIndex:
    starts = np.cumsum([0, *(len(origins) for *_, origins in parts)]).tolist()

    def fill_part(number: int) -> None:
        day, stretch, origins = parts[number]
        fill(day, stretch.on(device), device.put(origins), starts[number])

    list(device.map(fill_part, range(len(parts))))
    return origin_index(parts)


def _horizon(given: object) -> tuple[str, tuple[str, float]]:
    """Its name, its clock and its length."""
    if counted := re.fullmatch(
        r"(\d{1,15}) ?(trade|share)s?", re.sub("[_,]", "", str(given).lower().strip())
    ):
        length, clock = int(counted[1]), {"trade": "transaction", "share": "volume"}[counted[2]]
        name = f"{length}{counted[2]}s"
    else:
        length, clock = (
            nanoseconds("each of horizons that is not trades or shares", given),
            "calendar",
        )
        name = spell_time(length)
    if not length:
        raise InputError(f"each of horizons must be above 0, not {given!r}.")
    return name, (clock, length)
