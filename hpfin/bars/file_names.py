"""The symbol or the date that a file's name gives to its rows."""

import re
from datetime import date
from pathlib import PurePath
from urllib.parse import unquote

from hpfin.bars.names import NAMES

_DAY = re.compile(
    r"(?<!\d)((?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d-?[A-Za-z]{3}-?\d{4})(?!\d)"
)
_DECORATION = re.compile(
    r"""^(historical_?data|daily(_adjusted)?)_
    | ,\ \d*[dwm]?$ | _candlestick_.*                      # TradingView; Dukascopy
    | \ \(\d+\)$                                           # a second download
    | (\ etf)?(\ stock\ price\ history|\ historical\ data)$
    | ([-_ ](19|20)\d\d[-_]?[01]\d([-_]?[0-3]\d(\d{4})?)?)+$  # the period covered
    | [-_](\d+(m|h|d|w|min)|daily|data|prices|history)$
    | (?<=^[a-z]{6})(1440|10080|43200)$                    # MetaTrader's minutes a bar
    """,
    re.I | re.X,
)
_GENERIC = re.compile(
    r"(?i)|\d+(m|h|d|w|min)|data|daily|prices?|bars|history|ohlcv?|part[-_.]?\d.*|\d{4}-\d\d(-\d\d)?|(19|20)\d{6}"
)


def symbol_in(path: PurePath, years: set[int]) -> str:
    """``AAPL`` from ``HistoricalData_AAPL``, ``AAPL-1d-2024-01`` or ``symbol=AAPL/part-0``.

    A bare year is cut only if the file's own ``years`` are just that: ``HK_2020`` is a stock.
    """
    if named := partition(path, "symbol"):
        return named
    name = path.name
    if len(years) == 1:
        name = re.sub(rf"(^|[-_ ]){min(years)}$", "", name)
    while (shorter := _DECORATION.sub("", name)) != name:
        name = shorter
    return (path.parent.name or path.name) if _GENERIC.fullmatch(name) else name


def date_in(path: PurePath) -> str | None:
    """The text of the date in ``prices_2024-01-31`` or ``date=2024-01-31/part-0``."""
    found = _DAY.search(partition(path, "date") or path.name)
    return found[1].replace("_", "-") if found else None


def partition(path: PurePath, role: str) -> str | None:
    pairs = (part.partition("=") for part in reversed(path.parts))
    return next(
        (unquote(value) for key, _, value in pairs if value and NAMES.role(key) == role), None
    )


def names_day(cell: str, day: date) -> bool:
    """Whether a cell with separators spells that day, in whatever order."""
    words = re.findall(r"[a-z]+|\d+", cell.lower())
    numbers = sorted(
        int(word) % 100 if word.isdecimal() else day.month * (word[:3] == f"{day:%b}".lower())
        for word in words
    )
    return numbers == sorted((day.day, day.month, day.year % 100))
