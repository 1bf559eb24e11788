"""The setting ``columns``, by which a user names columns that are not recognised."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

from hpfin.errors import InputError, one_of, whole_number
from hpfin.io.layout import plain_name

Chosen: TypeAlias = Mapping[str, str | int | None]
"""A header or a position for some roles; None leaves a role out."""


def chosen_columns(
    columns: object, roles: Collection[str], example: str
) -> dict[str, str | int | None]:
    """From a mapping, or text such as ``role=NAME,other=3,unwanted=``."""
    if isinstance(columns, str):
        pairs = [[text.strip() for text in item.split("=", 1)] for item in columns.split(",")]
        if all(len(pair) == 2 for pair in pairs):
            columns = {
                role: int(name) if name.isdecimal() else name or None for role, name in pairs
            }
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map roles to headers, as in columns='{example}=NAME'.")
    return {
        one_of("each role in columns", role, roles): (
            whole_number("a position in columns", name, 0) if isinstance(name, Integral) else name
        )
        for role, name in (columns or {}).items()
    }


def positions_of(row: Sequence[str], name: str | int | None) -> list[int]:
    if isinstance(name, int):
        return [name] if name < len(row) else []
    exact = [at for at, cell in enumerate(row) if cell.strip() == name]
    return exact or [
        at for at, cell in enumerate(row) if name and plain_name(cell) == plain_name(name)
    ]


def no_column(role: str, row: Sequence[str], chosen: Chosen) -> InputError:
    shown = ", ".join(repr(cell.strip()[:30]) for cell in row[:20]) + " and more" * (len(row) > 20)
    if (name := chosen.get(role)) is not None:
        return InputError(f"there is no column {name!r}. Choose from {shown}.")
    return InputError(
        f"there is no {role} column among {shown}. Name it, as in columns='{role}=NAME'."
    )
