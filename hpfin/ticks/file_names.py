"""The symbol and the day that a file's name gives to its events."""

import re
from pathlib import PurePath

import pyarrow as pa

from hpfin.bars.file_names import date_in, partition
from hpfin.io.dates import DAY, NO_DATE, parse_dates
from hpfin.io.sources import Origin

UNNAMED = "UNNAMED"

_KINDS = r"(agg)?trades?|quotes?|n?bbo|message|orderbook"
_WORDS = (
    rf"{_KINDS}|ticks?|events?|taq|bookticker|data|raw|sample|export|[qt]|(day|l|level)\d+"
    r"|part([-_.]?\d.*)?|(19|20)\d\d[-_.]?[01]\d([-_.]?[0-3]\d)?"
)
_DECORATION = re.compile(rf"(?i)(?<![^-_ .])({_WORDS})(?![^-_ .])")


def given_symbol(origin: Origin) -> str | None:
    """The key of a frame in a mapping, or the folder ``symbol=IBM``."""
    found = partition(origin.path, "symbol") if origin.path else origin.symbol
    return found.upper() if found and found.islower() else found


def symbol_of(origin: Origin) -> str:
    """``IBM`` from ``ibm_quotes``, ``nyse_20131007_IBM`` or ``IBM/2024-01-02/trades``."""
    if (found := given_symbol(origin)) or origin.path is None:
        return found or UNNAMED
    for name in (origin.path.name, *(parent.name for parent in origin.path.parents[:3])):
        # Q and T are stocks, but also short for quotes and trades.
        if ticker := re.match(r"[QT]($|(?=[-_ ]))", name):
            return ticker[0]
        first, *rest = (
            own.strip("-_ .")
            for own in _DECORATION.sub("/", re.sub(r" \(\d+\)$", "", name)).split("/")
        )
        # A number at the start is a stock's code, and a short one later on counts the parts.
        words = [
            own for own in (first, *(x for x in rest if not re.fullmatch(r"\d{1,3}", x))) if own
        ]
        if words and "=" not in name:
            return "_".join([own for own in words if own.isupper()] or words).upper()
    return UNNAMED


def kind_in(name: str) -> str | None:
    """The word in a file's name for what it holds."""
    found = re.search(rf"(?i)(?<![a-z])({_KINDS})(?![a-z])", PurePath(name).name)
    return found[0].lower() if found else None


def day_of(path: PurePath | None) -> int | None:
    """From the file's name, or else its folder's."""
    for own in (path, *path.parents[:2]) if path else ():
        if text := date_in(own):
            moment = int(parse_dates(pa.array([text]), None).wall[0])
            return None if moment == NO_DATE else moment // DAY
    return None
