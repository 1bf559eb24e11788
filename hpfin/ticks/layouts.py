"""Recognising a table of trades or quotes from its first rows and its file's name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Table
from hpfin.io.choices import Chosen, no_column, positions_of
from hpfin.io.layout import Kind, cell_kind, first_data, is_data, is_unnamed, plain_name
from hpfin.ticks.names import NAMES, TAQ_HEADERS

BOOK = ("bid", "ask", "bid_size", "ask_size")
LOBSTER_NAME = re.compile(r"(?i)(?<![a-z])(message|orderbook)(?=(_\d+)?(\.|$))")

_KINDS: dict[str, Kind] = {"time": "moment", "date": "date"}
_KINDS |= dict.fromkeys((*BOOK, "price", "size", "nanos", "sequence", "id"), "number")
_LOBSTER = {
    "message": {"time": 0, "event": 1, "size": 3, "price": 4, "side": 5},
    "orderbook": {"ask": 0, "ask_size": 1, "bid": 2, "bid_size": 3},
}
_LEAN = {
    6: ("time", "price", "size", "venue", "condition", "suspicious"),
    8: ("time", "bid", "bid_size", "ask", "ask_size", "venue", "condition", "suspicious"),
}
_OF_QUOTES = {*BOOK, "mode", "cancelled", "is_best", "source"}
_OF_TRADES = {"price", "size", "side", "buyer_is_maker", "correction", "id"}


@dataclass(frozen=True)
class TickLayout(Layout):
    vendor: str = "plain"
    """Or ``TAQ``, ``Lean``, ``LOBSTER``, ``Databento`` or ``Refinitiv``."""
    headers: str = ""
    """All of the table's, used or not, in a form that ignores their order."""


def layout_of(table: Table) -> TickLayout:
    assert isinstance(table.layout, TickLayout)
    return table.layout


def find_layout(
    chosen: Chosen, wanted: str | None, path: PurePath | None, head: Head
) -> TickLayout:
    """``wanted`` is ``quotes`` or ``trades``, where the user has said which the table holds."""
    first = next((number for number, row in enumerate(head) if _is_event(row)), len(head))
    if path and (half := LOBSTER_NAME.search(path.name)) and first < len(head):
        return _by_position(_LOBSTER[half[1].lower()], head, first, "LOBSTER")
    roles = [_roles(chosen, row) for row in head[:first]]
    header = max(range(first), key=lambda number: (len(roles[number]), number), default=None)
    if header is not None and (len(roles[header]) > 1 or any(map(str.strip, head[header][1:]))):
        return _by_header(chosen, wanted, roles[header], head, header)
    row = head[first] if first < len(head) else ()
    if places := {role: at for role, at in chosen.items() if isinstance(at, int)}:
        return _by_position(_complete(chosen, wanted, places, row), head, first, "plain")
    names = _LEAN.get(len(row), ())
    if names and row[-3].isalpha() and all(cell.isdecimal() for cell in row[:-3]):
        places = {role: at for at, role in enumerate(names) if role != "venue"}
        return _by_position(places, head, first, "Lean")
    if len(row) < 2:
        raise InputError(
            "it is not a table of trades or quotes with separated columns. Daily TAQ's older "
            "fixed-width files must be converted first."
        )
    raise InputError(
        "it has no header, and is neither Lean's nor named as LOBSTER's. Give its columns' "
        "positions from 0, as in columns='time=0,price=1,size=2'."
    )


def _is_event(row: Sequence[str]) -> bool:
    return is_data(row) and len(NAMES.find(row)) < 3 and sum(map(bool, row)) > 2


def _roles(chosen: Chosen, row: Sequence[str]) -> dict[str, list[int]]:
    roles = NAMES.find(row)
    for role, name in chosen.items():
        positions = positions_of(row, name)
        roles = {other: at for other, at in roles.items() if other != role and at != positions}
        roles |= {role: positions} if positions else {}
    return roles


def _by_header(
    chosen: Chosen, wanted: str | None, roles: dict[str, list[int]], head: Head, header: int
) -> TickLayout:
    row, places = head[header], {role: at[0] for role, at in roles.items()}
    for position, (name, cell) in enumerate(zip(row, first_data(head, header), strict=False)):
        if is_unnamed(name) and cell_kind(cell) == "date":
            places.setdefault("date" if "time" in places else "time", position)
    # It only tells trades apart where files overlap, which is not worth parsing text for.
    example = "".join(first_data(head, header)[places.get("id", 0) :][:1])
    if "sequence" in places or not example.isdecimal():
        places.pop("id", None)
    if "time" not in places and "date" in places:
        places["time"] = places.pop("date")
    names = set(map(plain_name, row))
    vendor = "TAQ" if names & TAQ_HEADERS else "plain"
    if {"tsevent", "rtype"} <= names or {"tsevent", "bidpx00"} <= names:
        vendor = "Databento"
        # Its sequence is each channel's own, and a sampled book repeats the last trade.
        unused = {"sequence"} | (set() if "event" in places else _OF_TRADES)
        places = {role: at for role, at in places.items() if role not in unused}
    elif {"ric", "type"} <= names:
        vendor = "Refinitiv"
    if vendor != "TAQ" and "mode" not in chosen:
        places.pop("mode", None)
    places = _complete(chosen, wanted, places, row)
    for role in {"time", "price", *BOOK} & places.keys():
        if len(roles.get(role, ())) > 1:
            raise InputError(
                f"{len(roles[role])} columns are called {row[places[role]]!r}. Choose one by its "
                f"position from 0, as in columns='{role}={places[role]}'."
            )
    headers = ",".join(sorted(name for name in names if not is_unnamed(name)))
    return TickLayout(header + 1, _columns(places, row), vendor=vendor, headers=headers)


def _complete(
    chosen: Chosen, wanted: str | None, places: dict[str, int], row: Sequence[str]
) -> dict[str, int]:
    """Only the columns that will be used, which must be enough."""
    has_book = bool({"bid", "ask"} & places.keys())
    quotes = has_book and wanted != "trades"
    trades = not quotes or ("price" in places and wanted != "quotes")
    unused = (set() if quotes else _OF_QUOTES) | (set() if trades else _OF_TRADES)
    places = {role: at for role, at in places.items() if role not in unused}
    needed = ["time", *BOOK * quotes, *("price", "size") * trades]
    if wanted == "quotes" and not has_book and "event" not in places:
        needed.insert(1, "bid")
    for role in needed:
        if role not in places:
            raise no_column(role, row, chosen)
    # With one setting for files of both kinds, only a role of this kind has to be found.
    for role in {"date", "symbol"} & chosen.keys() - places.keys():
        if chosen[role] is not None:
            raise no_column(role, row, chosen)
    return places


def _by_position(places: dict[str, int], head: Head, first: int, vendor: str) -> TickLayout:
    if max(places.values()) >= (width := len(head[first])):
        raise InputError(f"it has {width} columns, and needs {max(places.values()) + 1}.")
    names = [f"column {at}" for at in range(width)]
    return TickLayout(first, _columns(places, names), has_header=False, vendor=vendor)


def _columns(places: dict[str, int], row: Sequence[str]) -> tuple[Column, ...]:
    return tuple(
        Column(at, _KINDS.get(role, "text"), role, row[at].strip()) for role, at in places.items()
    )
