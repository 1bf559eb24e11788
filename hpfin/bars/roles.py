"""Which column plays which role, given the table of names and what the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpfin.bars.names import INITIALS, NAMES
from hpfin.bars.panel import FIELDS
from hpfin.errors import InputError, listed, one_of
from hpfin.io import Column
from hpfin.io.choices import Chosen, chosen_columns, no_column, positions_of
from hpfin.io.layout import Kind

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

    chosen: Chosen
    fields: tuple[str, ...] | None
    adjust: bool

    @classmethod
    def of(cls, columns: object, fields: object, adjust: object, member: str | None) -> "Request":
        """Check a user's settings."""
        chosen = chosen_columns(columns, NAMES.roles, "close")
        if adjust not in (True, False):
            raise InputError(f"adjust must be True or False, not {adjust!r}.")
        names = () if fields is None else listed("fields", fields)
        wanted = tuple(one_of("each of fields", name, FIELDS) for name in names)
        return cls(chosen | ({"member": member} if member else {}), wanted or None, bool(adjust))

    def roles(self, row: Sequence[str]) -> dict[str, list[int]]:
        """The positions of each role, were this row the header."""
        roles = NAMES.find(row)
        if {"o", "h", "l", "c"}.issubset(row):
            roles |= {role: [row.index(key)] for key, role in INITIALS.items() if key in row}
        for role, name in self.chosen.items():
            positions = positions_of(row, name)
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
        return no_column(role, row, self.chosen)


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
