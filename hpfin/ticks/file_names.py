"""The symbol and the day that a file's name gives to its events."""

import re
from pathlib import PurePath

import pyarrow as pa

from hpfin.bars.file_names import date_in, partition
from hpfin.io.dates import DAY, NO_DATE, parse_dates
from hpfin.io.sources import Origin

UNNAMED = "UNNAMED"

_WORDS = (
    r"(agg)?trades?|quotes?|ticks?|events?|taq|n?bbo|bookticker|data|raw|sample|part|[qt]"
    r"|(19|20)\d\d[-_.]?[01]\d([-_.]?[0-3]\d)?"
)
_DECORATION = re.compile(rf"(?i)(?<![^-_ .])({_WORDS})(?![^-_ .])")


def symbol_of(origin: Origin) -> str:
    """``IBM`` from ``ibm_quotes``, ``20131007_ibm_Trade_Tick`` or ``IBM/2024-01-02/trades``."""
    path = origin.path
    if origin.symbol is not None or path is None:
        return origin.symbol or UNNAMED
    if found := partition(path, "symbol"):
        return found
    for name in (path.name, *(parent.name for parent in path.parents[:3])):
        if re.fullmatch(r"[A-Z]{1,5}", name) and not _is_kind(name):
            return name
        # Q and T are stocks, but also short for quotes and trades.
        if ticker := re.match(r"[QT](?=[-_ ])", name):
            return ticker[0]
        name = re.sub(r" \(\d+\)$", "", name)
        words = [own.strip("-_ .") for own in _DECORATION.sub("/", name).split("/")]
        found = next(filter(None, words), "")
        if found and "=" not in found and not re.fullmatch(r"\d{1,3}|0{3}\d\d", found):
            return found.upper()
    return UNNAMED


def day_of(path: PurePath | None) -> int | None:
    """From the file's name, or else its folder's."""
    for own in (path, *path.parents[:2]) if path else ():
        if text := date_in(own):
            moment = int(parse_dates(pa.array([text]), None).wall[0])
            return None if moment == NO_DATE else moment // DAY
    return None


def _is_kind(name: str) -> bool:
    return len(name) > 1 and bool(_DECORATION.fullmatch(name))
