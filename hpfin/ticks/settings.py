"""Checks of the settings that labels, features and the study share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hpfin.errors import InputError, one_of, real_number
from hpfin.io.dates import DAY, SECOND
from hpfin_kernels.tick_cleaning import LARGEST_PRICE, UNITS

Duration: TypeAlias = float | str | timedelta
BySymbol: TypeAlias = float | Mapping[str, float] | None


def with_defaults(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: own.default for name, own in signature(function).parameters.items()} | dict(given)


def nanoseconds(name: str, value: Any) -> int:
    """From a number of seconds, text such as ``"5ms"``, or a timedelta; within a day."""
    try:
        if isinstance(value, timedelta | np.timedelta64) or str(value).strip()[-1:].isalpha():
            count: float = pd.Timedelta(value).as_unit("ns").value
        else:
            count = float(value) * SECOND
    except (TypeError, ValueError, OverflowError):
        count = math.nan
    if not 0 <= count <= DAY or value is None:
        raise InputError(
            f"{name} must be a number of seconds, or a time such as '5ms', from 0 to a day; not "
            f"{value!r}."
        )
    return round(count)


def spell_time(count: int) -> str:
    unit, size = next(
        (unit, size)
        for unit, size in (("s", SECOND), ("ms", 10**6), ("us", 10**3), ("ns", 1))
        if count % size == 0
    )
    return f"{count // size}{unit}"


def by_symbol(
    name: str, value: object, least: float, most: float = math.inf
) -> dict[str | None, float]:
    """One number for all symbols, under None; or each named one's own."""
    pairs: Any = value.items() if isinstance(value, Mapping | pd.Series) else [(None, value)]
    return {
        symbol if symbol is None else str(symbol).upper(): real_number(name, own, least, most)
        for symbol, own in pairs
        if own is not None
    }


@dataclass(frozen=True)
class TickSizes:
    given: Mapping[str | None, float]

    @classmethod
    def of(cls, tick: object) -> "TickSizes":
        return cls(by_symbol("tick", tick, 1 / UNITS, LARGEST_PRICE))

    def as_argument(self) -> Any:
        return self.given.get(None, dict(self.given) or None)

    def for_symbol(self, symbol: str) -> int | None:
        """In integer prices; None to read it from the data."""
        tick = self.given.get(symbol.upper(), self.given.get(None))
        return None if tick is None else round(tick * UNITS)


@dataclass(frozen=True)
class Move:
    """What counts as the next move."""

    k: float
    by_mid: bool
    ticks: TickSizes

    @classmethod
    def of(cls, k: object, rule: object, tick: object) -> "Move":
        size = real_number("k", k, 1e-3, 1e6)
        by_mid = (
            not size.is_integer()
            if rule is None
            else one_of("rule", rule, ("both", "mid")) == "mid"
        )
        return cls(size, by_mid, TickSizes.of(tick))
