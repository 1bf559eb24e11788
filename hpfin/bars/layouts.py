"""Recognising a panel's shape from its first rows: long, stacked, wide or without a header."""

import re
from collections.abc import Sequence
from contextlib import suppress

from hpfin.bars import wide_layouts
from hpfin.bars.names import CRSP_HEADERS, NAMES
from hpfin.bars.panel import FIELDS
from hpfin.bars.roles import CLOSES, Request
from hpfin.errors import InputError
from hpfin.io import Head, Layout
from hpfin.io.layout import cell_kind, first_data, is_data, is_unnamed, plain_name

_NUMERIC_DATE = re.compile(r"\d{5,}([.,]\d+)?|\d[.,]\d+E\+\d+|\d{1,3}(\D\d{3}){2,}")
_USUAL_ORDER = ("open", "high", "low", "close", "volume")


def find_layout(request: Request, head: Head) -> Layout:
    layout = _recognise(request, head)
    if "member" in request.chosen and all(column.role != "member" for column in layout.columns):
        raise InputError(
            f"universe={request.chosen['member']!r} must be a file of spans here, since only a "
            "table with a header and a row a bar can have a column of members."
        )
    return layout


def _recognise(request: Request, head: Head) -> Layout:
    header = _header_row(request, head)
    if header is not None:
        if layout := wide_layouts.stacked(request, head, header):
            return layout
        names = head[header]
        among_tickers = (
            len(names) > 3 and not names[0].isupper() and len(NAMES.find(names)) <= len(names) / 2
        )
        if not (among_tickers and wide_layouts.are_tickers(names[1:])):
            return _long(request, head, header)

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
    for shape in (wide_layouts.joined, wide_layouts.closes) if above else ():
        if layout := shape(request, head[header], header, [head[at] for at in dated]):
            return layout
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
    for position, (name, cell) in enumerate(zip(row, first_data(head, header), strict=False)):
        if is_unnamed(name):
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
