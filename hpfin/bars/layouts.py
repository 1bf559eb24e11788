"""Recognising a panel's shape from its first rows: long, stacked, wide or without a header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from hpfin.bars.names import CRSP_HEADERS, NAMES
from hpfin.bars.panel import FIELDS
from hpfin.bars.roles import CLOSES, Request
from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout
from hpfin.io.layout import cell_kind, is_data, plain_name

# How pandas writes, and reads back, an index without a name.
_UNNAMED = re.compile(r"|unnamed\d+(level\d+)?|index|(index)?level\d+")
_NUMERIC_DATE = re.compile(r"\d{5,}([.,]\d+)?|\d[.,]\d+E\+\d+|\d{1,3}(\D\d{3}){2,}")
_USUAL_ORDER = ("open", "high", "low", "close", "volume")


def find_layout(request: Request, head: Head) -> Layout:
    header = _header_row(request, head)
    if header is not None:
        return _stacked(request, head, header) or _long(request, head, header)

    # No close is named. Titles are narrower than the table, and its data has dates.
    width = max(map(len, head))
    rows = [at for at, row in enumerate(head) if len(row) >= width - 1 and sum(map(bool, row)) > 1]
    dated = [
        at
        for at in rows
        if _date_position(head[at]) is not None or cell_kind(head[at][-1]) == "date"
    ]
    above = [at for at in rows if not dated or at < dated[0]]
    if dated and not above:
        return _headerless(request, head, dated[0])
    header = max(above, key=lambda at: (len(NAMES.find(head[at])), at), default=0)
    if above and (wide := _wide(request, head[header], header, [head[at] for at in dated])):
        return wide
    raise request.no_column("close", head[header])


def _header_row(request: Request, head: Head) -> int | None:
    """The row above the data that has the most known names, a close among them."""
    best, most = None, 0
    for number, row in enumerate(head):
        # A header may hold numbers too, but then it has several names.
        if is_data(row) and sum(map(len, NAMES.find(row).values())) < 3:
            if best is not None:
                break
        elif CLOSES & (roles := request.roles(row)).keys() and len(roles) > most and len(row) > 1:
            best, most = number, len(roles)
    return best


def _long(request: Request, head: Head, header: int) -> Layout:
    """A column a field. The symbol or the date may be left to the file's name."""
    row = head[header]
    roles = request.roles(row)
    for role, name in request.chosen.items():
        if name is not None and role not in roles:
            raise request.no_column(role, row)
    places = {role: positions[0] for role, positions in roles.items()}
    for position, (name, cell) in enumerate(zip(row, _first_data(head, header), strict=False)):
        if _UNNAMED.fullmatch(plain_name(name)):
            role = {"date": "date", "text": "symbol"}.get(cell_kind(cell) or "", "")
            if role and role not in request.chosen:
                places.setdefault(role, position)
    if "date" not in places and "time" in places:
        places["date"] = places.pop("time")
    # Elsewhere a column called "ret" may be any return, even a future one.
    if not CRSP_HEADERS & set(map(plain_name, row)) and "return" not in request.chosen:
        places.pop("return", None)

    columns = request.columns(places, row)
    for position, _, role, label, _ in columns:
        if role in (*FIELDS, "adj_close") and len(roles.get(role, ())) > 1:
            raise InputError(
                f"{len(roles[role])} columns are called {label!r}. Choose one by its position "
                f"from 0, as in columns='{role}={position}'."
            )
    return Layout(header + 1, tuple(columns))


def _stacked(request: Request, head: Head, header: int) -> Layout | None:
    """One row names the fields, and a neighbouring one the symbols."""
    names = head[header]
    for other in (header + 1, header - 1):
        row = head[other] if 0 <= other < len(head) else ()
        if len(row) != len(names) or _date_position(row) is not None:
            continue
        last = max(header, other)
        kinds = list(map(cell_kind, _first_data(head, last)))
        date = kinds.index("date") if "date" in kinds else 0
        owners, fields = _unmerged(row), _unmerged(names)
        positions: dict[str, list[int]] = {}
        for position, field in enumerate(fields):
            # yfinance labels its two rows Price and Ticker.
            is_label = position == date or (position == 0 and NAMES.role(row[0]) == "symbol")
            if not is_label and request.roles([field]):
                positions.setdefault(owners[position], []).append(position)
        found = {
            owner: request.roles([fields[at] for at in own]) for owner, own in positions.items()
        }

        # Group titles over a long table's columns fail here: not each has its own close.
        if not found or "" in found or not all(CLOSES & roles.keys() for roles in found.values()):
            continue
        # Under one symbol, only a label tells its row from a row of units.
        labelled = "symbol" in NAMES.find([row[0], row[date]]) or row[date] == names[date]
        if (len(found) == 1 and not labelled) or any("symbol" in roles for roles in found.values()):
            continue
        columns = [Column(date, "date", "date", "date")]
        for owner, roles in found.items():
            places = {role: positions[owner][at[0]] for role, at in roles.items()}
            columns += [
                column._replace(owner=owner, label=f"{column.label} {owner}")
                for column in request.columns(places, fields)
                if column.kind == "number"
            ]
        return Layout(last + 1, tuple(columns))
    return None


def _wide(
    request: Request, names: Sequence[str], header: int, data: list[Sequence[str]]
) -> Layout | None:
    """A date and then a close for each symbol, unless these are bars that lack their close."""
    roles = request.roles(names)
    kinds = [
        {cell_kind(row[at]) for row in data if at < len(row)} - {None} for at in range(len(names))
    ]
    named = [*roles.get("date", ()), *roles.get("time", ())]
    date = kinds.index({"date"}) if {"date"} in kinds else next(iter(named), 0)
    # Under a date with an unknown name, the other columns are more likely unknown fields.
    known = (
        date in named
        or _UNNAMED.fullmatch(plain_name(names[date]))
        or roles.get("symbol") == [date]
    )
    if not (data and known):
        return None
    # LOW and OPEN are tickers, but HIGH and VOLUME are not.
    if {"high", "volume"} & roles.keys() or CLOSES & request.chosen.keys():
        return None
    for at in roles.get("symbol", ()):
        if at != date and (
            kinds[at] == {"text"} or names[at] == "PERMNO" or not names[at].isupper()
        ):
            return None
    request.columns({"close": 0}, ["close"])  # refuses any other fields
    closes = [
        Column(at, "number", "close", name, name.strip())
        for at, name in enumerate(names)
        if at != date
        and ("number" in kinds[at] or not kinds[at])
        and not _UNNAMED.fullmatch(plain_name(name))
    ]
    if len(closes) < 2:
        return None
    return Layout(header + 1, (Column(date, "date", "date", names[date]), *closes))


def _headerless(request: Request, head: Head, first: int) -> Layout:
    """The usual order: symbol (if any), date, time (if any), open, high, low, close, volume."""
    row, date = head[first], _date_position(head[first]) or 0
    places = {"symbol": 0, "date": 1} if date else {"date": 0}
    if cell_kind(row[date + 1]) == "clock":
        places["time"] = date + 1
    values = range(len(places), len(row) - (not row[-1]))
    given = {
        role: at for role, at in request.chosen.items() if isinstance(at, int) and at < len(row)
    }
    if given.keys() & CLOSES:
        places = {role: at for role, at in places.items() if at not in given.values()} | given
    elif len(values) == 1:
        places["close"] = values[0]
    elif len(values) >= 4 and _in_usual_order(
        [bar[values[0] : values[3] + 1] for bar in head[first:]]
    ):
        places |= zip(_USUAL_ORDER, values, strict=False)
    else:
        raise InputError(
            "it has no header, and its columns are not date, open, high, low, close. Give their "
            "positions from 0, as in columns='date=0,open=1,close=4'."
        )
    names = [f"column {at}" for at in range(len(row))]
    return Layout(first, tuple(request.columns(places, names)), has_header=False)


def _first_data(head: Head, header: int) -> Sequence[str]:
    return next(filter(is_data, head[header + 1 :]), ())


def _unmerged(row: Sequence[str]) -> list[str]:
    """A spreadsheet merges equal neighbours, and leaves all but the first blank."""
    return list(accumulate(row, lambda last, cell: cell.strip() or last, initial=""))[1:]


def _date_position(row: Sequence[str]) -> int | None:
    """Where a row of data has its date, if that is first or second and more follows."""
    kinds = list(map(cell_kind, row[:-1][:2]))
    if "date" in kinds:
        return kinds.index("date")
    position = int(kinds == ["text", "number"] and NAMES.role(row[0]) is None)
    return position if kinds and _NUMERIC_DATE.fullmatch(row[position].strip()) else None


def _in_usual_order(rows: list[Sequence[str]]) -> bool:
    """Whether the second and third prices bound the first and fourth on nine rows in ten."""
    bounded = []
    for row in rows:
        with suppress(ValueError):
            # Only the last mark can be a decimal one, and all four prices are spelled alike.
            opening, high, low, close = (
                float(re.sub(r"[.,\s](?=.*[.,])|\s", "", cell).replace(",", ".")) for cell in row
            )
            bounded.append(low <= min(opening, close) and max(opening, close) <= high)
    return bool(bounded) and sum(bounded) >= 0.9 * len(bounded)
