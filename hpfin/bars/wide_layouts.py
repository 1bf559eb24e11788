"""Shapes with columns for each symbol: stacked headers, joined names, and closes alone."""

import re
from collections.abc import Sequence
from itertools import accumulate

from hpfin.bars.names import FIELD_WORDS, NAMES, QUALIFIERS
from hpfin.bars.roles import CLOSES, Request
from hpfin.io import Column, Head, Layout
from hpfin.io.layout import cell_kind, first_data, is_unnamed, plain_name

_TICKER = re.compile(r"\^?[A-Z0-9]{1,6}([-./=][A-Z0-9]{1,4})?")
_NEVER_TICKERS = {"HIGH", "CLOSE", "PRICE", "VOLUME", "PERMNO", "RET", "ASK", "CHANGE", "SETTLE"}
_JOINT = re.compile(r"['\"]?[._,:|\s-]+['\"]?")


def stacked(request: Request, head: Head, header: int) -> Layout | None:
    """One row names the fields, and one near it the symbols."""
    names = head[header]
    for other in (header + 1, header - 1, header - 2, header + 2):
        row = head[other] if 0 <= other < len(head) else ()
        if len(row) != len(names) or "date" in map(cell_kind, row[:2]):
            continue
        last = max(header, other)
        dates = _date_positions(first_data(head, last))
        owners = _unmerged(row)
        # yfinance labels its two rows Price and Ticker.
        labelled = "symbol" in NAMES.find([row[0], row[dates[0]]])
        if NAMES.role(row[0]) == "symbol":
            owners[0] = ""
        columns = _by_owner(request, owners, _unmerged(names), dates)
        # Over a single symbol, only a label tells its row from a row of units.
        several = len({column.owner for column in columns}) > 2
        if columns and (several or labelled or row[dates[0]] == names[dates[0]]):
            return Layout(last + 1, tuple(columns))
    return None


def joined(request: Request, names: Sequence[str], header: int, data: Head) -> Layout | None:
    """Each name holds a symbol and a field: ``AAPL.Open`` or ``('Close', 'AAPL')``."""
    if "symbol" in NAMES.find(names[1:]) or not data:
        return None
    for field_first in (False, True):
        owners, fields = zip(*(_split(name, field_first) for name in names), strict=True)
        columns = _by_owner(request, owners, fields, _date_positions(data[0]))
        if columns and not QUALIFIERS & {plain_name(owner) for owner in owners}:
            return Layout(header + 1, tuple(columns))
    return None


def closes(request: Request, names: Sequence[str], header: int, data: Head) -> Layout | None:
    """A date and then a close for each symbol, unless these are bars that lack their close."""
    if not data or CLOSES & request.chosen.keys():
        return None
    roles = request.roles(names)
    kinds = [{cell_kind(row[at]) for row in data if at < len(row)} for at in range(len(names))]
    named = [*roles.get("date", ()), *roles.get("time", ())]
    dates = [at for at, own in enumerate(kinds) if own - {None} == {"date"}] or named[:1] or [0]
    # Under a date with an unknown name, the other columns are more likely unknown fields.
    if not (dates[0] in named or is_unnamed(names[dates[0]]) or roles.get("symbol") == dates[:1]):
        return None
    # Whatever precedes the date is a row number, unless the date comes last.
    first = 0 if dates[0] == len(names) - 1 else dates[0]
    places = [
        at for at in range(first, len(names)) if at not in dates and not is_unnamed(names[at])
    ]
    symbols = [names[at].strip() for at in places]
    for at in roles.get("symbol", ()):
        if at not in dates and ("text" in kinds[at] or at < first or not are_tickers(symbols)):
            return None
    fieldlike = sum(bool(FIELD_WORDS.search(name) or NAMES.role(name)) for name in symbols)
    if 3 * fieldlike >= len(symbols) and not are_tickers(symbols):
        return None
    if sum("text" not in kinds[at] for at in places) < 2:
        return None
    request.columns({"close": 0}, ["close"])  # refuses any other fields
    columns = [Column(at, "date", "date", names[at]) for at in dates]
    columns += [Column(at, "number", "close", names[at], names[at].strip()) for at in places]
    return Layout(header + 1, tuple(columns))


def are_tickers(names: Sequence[str]) -> bool:
    """Whether names are tickers, though some are also fields' names, as LOW, OPEN and MAX are."""
    roles = NAMES.find(names)
    short = sum(bool(_TICKER.fullmatch(name.strip())) for name in names)
    return (
        short >= 0.9 * len(names)
        and 3 * len(roles) <= 2 * len(names)
        and _NEVER_TICKERS.isdisjoint(names)
    )


def _by_owner(
    request: Request, owners: Sequence[str], fields: Sequence[str], dates: list[int]
) -> list[Column]:
    """The dates and each symbol's columns; or none, unless every symbol has a close."""
    positions: dict[str, list[int]] = {}
    for position, (owner, field) in enumerate(zip(owners, fields, strict=True)):
        if position not in dates and owner and request.roles([field]):
            positions.setdefault(owner, []).append(position)
    found = {owner: request.roles([fields[at] for at in own]) for owner, own in positions.items()}
    # Neither a second row of field names nor group titles over a long table are symbols.
    if all(map(NAMES.role, found)) and not are_tickers(list(found)):
        return []
    if not all(CLOSES & roles.keys() and "symbol" not in roles for roles in found.values()):
        return []
    columns = [
        column._replace(owner=owner, label=f"{column.label} {owner}")
        for owner, roles in found.items()
        for column in request.columns(
            {role: positions[owner][at[0]] for role, at in roles.items()}, fields
        )
        if column.kind == "number"
    ]
    return columns and [*(Column(at, "date", "date", "date") for at in dates), *columns]


def _split(name: str, field_first: bool) -> tuple[str, str]:
    """The symbol, and the longest name of a field at one end. Empty if there is none."""
    name = name.strip("()'\" ")
    pairs = [(name[: joint.start()], name[joint.end() :]) for joint in _JOINT.finditer(name)]
    pairs = [pair[::-1] for pair in reversed(pairs)] if field_first else pairs
    return next((pair for pair in pairs if NAMES.role(pair[1])), ("", ""))


def _date_positions(row: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if cell_kind(cell) == "date"] or [0]


def _unmerged(row: Sequence[str]) -> list[str]:
    """A spreadsheet merges equal neighbours, and leaves all but the first blank."""
    return list(accumulate(row, lambda last, cell: cell.strip() or last, initial=""))[1:]
