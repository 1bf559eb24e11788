"""Which column plays which role, given the table of names and what the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

from hpfin.bars.names import INITIALS, NAMES
from hpfin.bars.panel import FIELDS
from hpfin.errors import InputError, listed, one_of, whole_number
from hpfin.io import Column
from hpfin.io.layout import Kind, plain_name

SCALERS = ("adj_close", "adj_factor", "adj_divisor")
"""Roles without which a row's adjusted price is unknown."""
ADJUSTERS = ("return", "delisting_return", "delisting_flag", *SCALERS)
CLOSES = frozenset({"close", "adj_close"})

_KINDS: dict[str, Kind] = {
    "date": "date",
    "time": "clock",
    "symbol": "text",
    "series": "text",
    "member": "text",
    "delisting_flag": "text",
}


@dataclass(frozen=True)
class Request:
    """What the user said about the columns."""

    chosen: Mapping[str, str | int | None]
    """A header or a position for some roles; None leaves a role out."""
    fields: tuple[str, ...] | None
    adjust: bool

    @classmethod
    def of(cls, columns: object, fields: object, adjust: object, member: str | None) -> "Request":
        """Check a user's settings."""
        if isinstance(columns, str):
            pairs = [[text.strip() for text in item.split("=", 1)] for item in columns.split(",")]
            if all(len(pair) == 2 for pair in pairs):
                columns = {
                    role: int(name) if name.isdecimal() else name or None for role, name in pairs
                }
        if not isinstance(columns, Mapping | None):
            raise InputError("columns must map roles to headers, as in columns='close=NAME'.")
        if adjust not in (True, False):
            raise InputError(f"adjust must be True or False, not {adjust!r}.")
        chosen = {
            one_of("each role in columns", role, NAMES.roles): (
                whole_number("a position in columns", name, 0)
                if isinstance(name, Integral)
                else name
            )
            for role, name in (columns or {}).items()
        }
        names = () if fields is None else listed("fields", fields)
        wanted = tuple(one_of("each of fields", name, FIELDS) for name in names)
        return cls(chosen | ({"member": member} if member else {}), wanted or None, bool(adjust))

    def roles(self, row: Sequence[str]) -> dict[str, list[int]]:
        """The positions of each role, were this row the header."""
        roles = NAMES.find(row)
        if {"o", "h", "l", "c"}.issubset(row):
            roles |= {role: [row.index(key)] for key, role in INITIALS.items() if key in row}
        for role, name in self.chosen.items():
            positions = _positions(row, name)
            # Taken as the plain close, it would stand beside opens that were never adjusted.
            if (
                role == "close"
                and self.adjust
                and "close" in roles
                and positions == roles.get("adj_close")
            ):
                continue
            roles = {other: at for other, at in roles.items() if other != role and at != positions}
            roles |= {role: positions} if positions else {}
        return roles

    def columns(self, places: Mapping[str, int], row: Sequence[str]) -> list[Column]:
        """The columns that will be used, so that no other is ever parsed."""
        unused = {"adj_open", "adj_high", "adj_low", *FIELDS} - {"close", *(self.fields or FIELDS)}
        if "close" not in places and "adj_close" in places:
            places = _already_adjusted(places, row, unused)
        for field in ("close", *(self.fields or ())):
            if field not in places:
                raise self.no_column(field, row)
        if not self.adjust:
            unused |= set(ADJUSTERS)
        elif "adj_close" in places:
            unused |= {"return", "adj_factor", "adj_divisor"}
        return [
            Column(at, _KINDS.get(role, "number"), role, row[at].strip())
            for role, at in places.items()
            if role not in unused
        ]

    def no_column(self, role: str, row: Sequence[str]) -> InputError:
        shown = ", ".join(repr(cell.strip()[:30]) for cell in row[:20]) + " and more" * (
            len(row) > 20
        )
        if (name := self.chosen.get(role)) is not None:
            return InputError(f"there is no column {name!r}. Choose from {shown}.")
        return InputError(
            f"there is no {role} column among {shown}. Name it, as in columns='{role}=NAME'."
        )


def _already_adjusted(
    places: Mapping[str, int], row: Sequence[str], unused: set[str]
) -> dict[str, int]:
    """With an adjusted close and no plain one, only other adjusted prices can join it."""
    kept = {role: at for role, at in places.items() if role not in ADJUSTERS}
    for field in FIELDS:
        if f"adj_{field}" in places:
            kept[field] = places[f"adj_{field}"]
        elif field in places and field not in unused:
            raise InputError(
                f"it has an adjusted close but no plain one, so its {field} cannot be adjusted. "
                "Set fields='close'; or, if all its prices are adjusted, "
                f"columns='close={row[places['adj_close']]}'."
            )
    return kept


def _positions(row: Sequence[str], name: str | int | None) -> list[int]:
    if isinstance(name, int):
        return [name] if name < len(row) else []
    exact = [at for at, cell in enumerate(row) if cell.strip() == name]
    return exact or [
        at for at, cell in enumerate(row) if name and plain_name(cell) == plain_name(name)
    ]
