"""Recognising a panel's shape from its first rows: long, stacked, wide or without a header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from hpfin.bars.names import CRSP_HEADERS, INITIALS, NAMES
from hpfin.bars.panel import FIELDS
from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout
from hpfin.io.layout import Kind, cell_kind, is_data, plain_name

ADJUSTERS = ("adj_close", "return", "delisting_return", "adj_factor", "adj_divisor")

_KINDS: dict[str, Kind] = {
    "date": "date",
    "time": "clock",
    "symbol": "text",
    "series": "text",
    "member": "text",
}
_UNNAMED = re.compile(r"|unnamed\d+|index|indexlevel\d+|level\d+")
_CLOSES = {"close", "adj_close"}
_BARE_ORDER = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True)
class LayoutFinder:
    chosen: Mapping[str, str | int | None]
    """The user's own header or position for some roles; None leaves a role out."""
    fields: tuple[str, ...] | None
    adjust: bool

    def __call__(self, head: Head) -> Layout:
        header = self._header_row(head)
        if header is None:
            return self._without_prices_named(head)
        return self._stacked(head, header) or self._long(head, header)

    def _roles(self, row: Sequence[str]) -> dict[str, list[int]]:
        roles = NAMES.find(row)
        if {"o", "h", "l", "c"}.issubset(row):
            roles |= {role: [row.index(key)] for key, role in INITIALS.items() if key in row}
            roles |= {"symbol": [row.index("T")]} if "T" in row else {}
        for role, name in self.chosen.items():
            positions = _positions(row, name)
            roles = {r: at for r, at in roles.items() if r != role and at != positions}
            roles |= {role: positions} if positions else {}
        return roles

    def _header_row(self, head: Head) -> int | None:
        """The row with the most known names, a close among them, above the data."""
        best, most = None, 0
        for number, row in enumerate(head):
            roles = self._roles(row)
            named = NAMES.find(row) if is_data(row) else roles
            if is_data(row) and len(named) < 3 and not _repeats(named):
                if best is not None:
                    break
            elif _CLOSES & roles.keys() and len(roles) > most and len(row) > 1:
                best, most = number, len(roles)
        return best

    def _long(self, head: Head, header: int) -> Layout:
        row, roles = head[header], self._roles(head[header])
        for role, name in self.chosen.items():
            if name is not None and role not in roles:
                raise InputError(f"there is no column {name!r}. {_listing(row)}")
        places = {role: positions[0] for role, positions in roles.items()}
        sample = next(filter(is_data, head[header + 1 :]), ())
        for position, cell in enumerate(sample[: len(row)]):
            # pandas writes an index without a name.
            if _UNNAMED.fullmatch(plain_name(row[position])) and "time" not in places:
                role = {"date": "date", "text": "symbol"}.get(cell_kind(cell) or "", "")
                if role and role not in self.chosen:
                    places.setdefault(role, position)
        if "date" not in places and "time" in places:
            places["date"] = places.pop("time")
        if not CRSP_HEADERS & set(map(plain_name, row)) and "return" not in self.chosen:
            places.pop("return", None)
        places = self._wanted(places, row)
        for role in places:
            if len(roles.get(role, ())) > 1 and role in (*FIELDS, "adj_close"):
                raise InputError(
                    f"{len(roles[role])} columns are called {row[places[role]]!r}. Choose one by "
                    f"its position from 0, as in columns='{role}={places[role]}'."
                )
        return Layout(header + 1, tuple(_column(role, at, row[at]) for role, at in places.items()))

    def _stacked(self, head: Head, header: int) -> Layout | None:
        """One row names the fields and another the symbols, in either order."""
        names = head[header]
        merged = _repeats(self._roles(names)) or not all(names[1:])
        for other in (header + 1, header - 1):
            row = head[other] if 0 <= other < len(head) else ()
            if (
                len(row) != len(names)
                or not row[1].strip()
                or cell_kind(row[0]) in ("date", "number")
            ):
                continue
            owners, fields = _filled(row), _filled(names)
            labelled = NAMES.role(row[0]) == "symbol" and NAMES.role(names[0]) != "symbol"
            unlabelled = merged or (len(set(owners[1:])) == 1 and row[0] == names[0])
            if not (labelled or (unlabelled and not any(map(_is_key, names[1:])))):
                continue
            if not labelled and len(set(zip(owners, fields, strict=True))) < len(names):
                continue
            by_owner: dict[str, list[int]] = {}
            for position in range(1, len(names)):
                by_owner.setdefault(owners[position], []).append(position)
            columns = [_column("date", 0, "date")]
            for owner, positions in by_owner.items():
                own = [fields[position] for position in positions]
                places = {role: positions[at[0]] for role, at in self._roles(own).items()}
                if not labelled and not _CLOSES & places.keys():
                    return None
                columns += [
                    _column(role, at, f"{fields[at]} {owner}")._replace(owner=owner)
                    for role, at in self._wanted(places, own).items()
                    if role not in _KINDS
                ]
            return Layout(max(header, other) + 1, tuple(columns))
        return None

    def _without_prices_named(self, head: Head) -> Layout:
        """A wide table of closes, bars without a header, or a table that lacks its close."""
        filled = [number for number, row in enumerate(head) if sum(map(bool, row)) > 1]
        width = max((len(head[number]) for number in filled), default=0)
        rows = [number for number in filled if len(head[number]) >= width - 1]
        dated = [number for number in rows if _date_position(head[number]) is not None]
        above = [number for number in rows if number < min(dated, default=len(head))]
        if not above and dated:
            return self._headerless(head, dated[0])
        names = head[max(above, key=lambda n: (len(NAMES.find(head[n])), n))] if above else head[0]
        roles = self._roles(names).keys()
        header = head.index(names)
        date = self._roles(names).get("date") or NAMES.find(names).get("time") or [0]
        wide = (
            len(names) > 1
            and (
                roles & {"date", "time"}
                or _UNNAMED.fullmatch(plain_name(names[0]))
                or NAMES.role(names[0]) == "symbol"
            )
            and not {"high", "low"} <= roles
            and not any(plain_name(name) in ("volume", "成交量") for name in names)
            and not any(role in self.chosen for role in _CLOSES)
            and len(head) > header + 1
            and all(
                cell_kind(cell) != "text"
                for position, cell in enumerate(head[dated[0] if dated else header + 1])
                if position != date[0]
            )
        )
        if not wide:
            wanted = self.chosen.get("close")
            raise InputError(
                f"there is no {'close column' if wanted is None else f'column {wanted!r}'}. "
                f"{_listing(names)} Name the closing price, as in columns='close=NAME'."
            )
        owners = [
            Column(position, "number", "close", name, name.strip())
            for position, name in enumerate(names)
            if position != date[0] and not _UNNAMED.fullmatch(plain_name(name))
        ]
        self._wanted({"close": 0}, ["close"])
        return Layout(header + 1, (_column("date", date[0], names[date[0]]), *owners))

    def _headerless(self, head: Head, first: int) -> Layout:
        """The usual order: symbol (if any), date, time (if any), open, high, low, close, volume."""
        row, date = head[first], _date_position(head[first]) or 0
        places = {"symbol": 0, "date": 1} if date else {"date": 0}
        if cell_kind(row[date + 1]) == "clock":
            places["time"] = date + 1
        values = range(len(places), len(row) - (not row[-1]))
        given = {
            role: at for role, at in self.chosen.items() if isinstance(at, int) and at < len(row)
        }
        if given.keys() & _CLOSES:
            places = {role: at for role, at in places.items() if at not in given.values()} | given
        elif len(values) == 1:
            places["close"] = values[0]
        elif len(values) >= 4 and _in_usual_order(
            [other[values[0] :][:4] for other in head[first:]]
        ):
            places |= zip(_BARE_ORDER, values, strict=False)
        else:
            raise InputError(
                "it has no header, and its columns are not date, open, high, low, close. Give "
                "their positions from 0, as in columns='date=0,open=1,close=4'."
            )
        columns = (_column(role, at, role) for role, at in self._wanted(places, row).items())
        return Layout(first, tuple(columns))

    def _wanted(self, places: dict[str, int], row: Sequence[str]) -> dict[str, int]:
        """The roles that will be used, so that no other column is ever parsed."""
        places = dict(places)
        adjusted = {field: places.pop(f"adj_{field}", None) for field in ("open", "high", "low")}
        if "close" not in places and "adj_close" in places:
            raw = [
                f
                for f in adjusted
                if f in places and adjusted[f] is None and f in (self.fields or FIELDS)
            ]
            if raw:
                raise InputError(
                    f"it has an adjusted close but no plain one, so its {raw[0]} cannot be adjusted. Set "
                    f"fields='close', or columns='close={row[places['adj_close'] % len(row)]}' if all are adjusted."
                )
            places |= {field: at for field, at in adjusted.items() if at is not None}
            places = {role: at for role, at in places.items() if role not in ADJUSTERS} | {
                "close": places["adj_close"]
            }
        for field in ("close", *(self.fields or ())):
            if field not in places:
                raise InputError(
                    f"there is no {field} column. {_listing(row)} Name it, as in columns='{field}=NAME'."
                )
        unused = set(FIELDS) - {"close", *(self.fields or FIELDS)}
        if not self.adjust:
            unused |= set(ADJUSTERS)
        elif "adj_close" in places:
            unused |= {"return", "adj_factor", "adj_divisor"}
        return {role: at for role, at in places.items() if role not in unused}


def _column(role: str, position: int, label: str) -> Column:
    return Column(position, _KINDS.get(role, "number"), role, label.strip())


def _positions(row: Sequence[str], name: str | int | None) -> list[int]:
    if isinstance(name, int):
        return [name] if name < len(row) else []
    exact = [position for position, cell in enumerate(row) if cell.strip() == name]
    loose = [at for at, cell in enumerate(row) if name and plain_name(cell) == plain_name(name)]
    return exact or loose


def _repeats(roles: dict[str, list[int]]) -> bool:
    return any(len(roles.get(role, ())) > 1 for role in _CLOSES)


def _is_key(name: str) -> bool:
    return NAMES.role(name) in ("date", "symbol")


def _filled(row: Sequence[str]) -> list[str]:
    """A spreadsheet merges equal neighbours, and leaves all but the first blank."""
    return list(accumulate((cell.strip() for cell in row), lambda last, cell: cell or last))


def _date_position(row: Sequence[str]) -> int | None:
    """Where a row of data has its date, if that is first or follows the symbol."""
    kinds = [cell_kind(cell) for cell in row[:3]]
    for position in (0, 1):
        stamp = kinds[position] == "number" and re.fullmatch(
            r"\d{5,}([.,]\d+)?|\d\.\d+E\+\d+", row[position].strip()
        )
        if kinds[position] == "date" or (
            stamp
            and (position == 0 or kinds[0] == "text")
            and NAMES.role(row[0]) is None
            and row[0]
        ):
            return position if len(row) > position + 1 else None
    return None


def _in_usual_order(rows: list[Sequence[str]]) -> bool:
    """Whether the second and third prices bound the first and fourth on nine rows in ten."""
    plain = [[cell.strip().replace(",", ".") for cell in row] for row in rows if len(row) == 4]
    prices = [
        list(map(float, row)) for row in plain if all(re.fullmatch(r"\d+(\.\d*)?", c) for c in row)
    ]
    bounded = sum(bar[1] == max(bar) and bar[2] == min(bar) for bar in prices)
    return bool(prices) and bounded >= 0.9 * len(prices)


def _listing(row: Sequence[str]) -> str:
    shown = ", ".join(repr(cell.strip()[:30]) for cell in row[:20])
    return f"The columns are {shown}{' and more' * (len(row) > 20)}."
