"""The symbol and the day that a file's name gives to its events."""

import re
from pathlib import PurePath

import pyarrow as pa

from hpfin.bars.file_names import date_in, partition
from hpfin.io.dates import DAY, NO_DATE, parse_dates
from hpfin.io.sources import Origin

UNNAMED = "UNNAMED"

_KINDS = r"(agg)?trades?|quotes?|n?bbo|message|orderbook"
_DATE = r"(19|20)\d\d[-_.]?[01]\d([-_.]?[0-3]\d(T[\d:-]+)?)?"
_WORDS = (
    rf"{_KINDS}|ticks?|events?|taq|bookticker|data|raw|sample|export|csv|parquet|files?|[qt]"
    rf"|(day|l|level)\d+|part([-_.]?\d.*)?|{_DATE}"
)
_MOST_FOLDERS = 6
_DECORATION = re.compile(rf"(?i)(?<![^-_ .])({_WORDS})(?![^-_ .])")


def given_symbol(origin: Origin) -> str | None:
    """The key of a frame in a mapping, or the folder ``symbol=IBM``."""
    found = partition(origin.path, "symbol") if origin.path else origin.symbol
    return found.upper() if found and found.islower() else found


def symbol_of(origin: Origin) -> str:
    """``IBM`` from ``ibm_quotes``, ``nyse_20131007_IBM`` or ``IBM/2024-01-02/trades``."""
    if (found := given_symbol(origin)) or origin.path is None:
        return found or UNNAMED
    names = [origin.path.name, *(parent.name for parent in origin.path.parents[:_MOST_FOLDERS])]
    for at, name in enumerate(names):
        if (
            "=" not in name
            and not _is_of_a_date(name, names[at + 1 :])
            and (found := _ticker(name))
        ):
            return found
    return UNNAMED


def spells(file: str, symbol: str) -> bool:
    """Whether a file's own name plainly has the symbol: in capitals, or beside its kind."""
    name = PurePath(file).name
    words = re.sub(rf"(?i){_KINDS}", "", name.rpartition(".")[0] or name)
    return symbol in (words.upper() if kind_in(name) else words)


def _is_of_a_date(name: str, above: list[str]) -> bool:
    """A year's folder; or below that or a date, a month, a day or an hour."""
    if re.fullmatch(r"[0-3]\d", name):
        return any(re.fullmatch(rf"(19|20)\d\d|(\w+=)?{_DATE}", own) for own in above[:3])
    return bool(re.fullmatch(r"19[89]\d|20[0-4]\d", name))


def _ticker(name: str) -> str:
    cut = _DECORATION.sub("/", re.sub(r" \(\d+\)$", "", name))
    first, *rest = (own.strip("-_ .") for own in cut.split("/"))
    # A number at the start is a stock's code, and a short one later on counts the parts.
    words = list(filter(None, (first, *(x for x in rest if not re.fullmatch(r"\d{1,3}", x)))))
    # Q and T are stocks, but also short for quotes and trades.
    words = words or re.findall(r"^[QT](?![^-_ ])", name)
    return "_".join([own for own in words if own.isupper()] or words).upper()


def kind_in(name: str) -> str | None:
    """The word in a file's name for what it holds."""
    found = re.search(rf"(?i)(?<![a-z])({_KINDS})(?![a-z])", PurePath(name).name)
    return found[0].lower() if found else None


def day_of(path: PurePath | None) -> int | None:
    """From the file's name, or else its folder's."""
    if path is None:
        return None
    path = PurePath(re.sub(r"\b((?:19|20)\d\d)/([01]\d)/([0-3]\d)\b", r"\1-\2-\3", path.as_posix()))
    for own in (path, *path.parents[:2]):
        if text := date_in(own):
            moment = int(parse_dates(pa.array([text]), None).wall[0])
            return None if moment == NO_DATE else moment // DAY
    return None
