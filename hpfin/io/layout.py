"""What a subject tells the table reader: where the data starts, and which columns it wants."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from hpfin.io.numbers import MISSING

Head: TypeAlias = Sequence[Sequence[str]]
"""The first rows of a file or a frame, header included, as text."""

Kind: TypeAlias = Literal["number", "text", "date", "clock", "moment", "prose"]
"""A moment is an event's timestamp or time of day. Prose is text that may run over lines."""

# In capitals, SUM is a ticker.
SUMMARY_ROW = re.compile(
    r"\W*((?i:(grand |sub)?totals?|average)|[Ss]um|[Mm]ean|[Cc]ount|合计|总计|END(?=\|\d{8}))\b"
)
"""How a line of totals under a table begins."""

_NUMBER = re.compile(
    r"\(?[-+]?([A-Z]{0,2}[^\w\s])?\s?[-+]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[^\d\s:/-]?"
)
_DATE = re.compile(
    r"\d[-/.年]\d\d?[-/.月]\d|^\d{4}-\d\d$|^(?=.*\d.*\d)(.*[\W\d])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]",
    re.I,
)


class Column(NamedTuple):
    position: int
    kind: Kind
    role: str
    """What the column means to the subject."""
    label: str
    """Its header, for messages."""
    owner: str = ""
    """In a table with columns for each symbol, whose it is."""

    @property
    def repeats(self) -> bool:
        """Whether it has few distinct values, and so is worth holding as a dictionary."""
        return self.kind not in ("number", "moment", "prose")


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The row of the head at which the data starts."""
    columns: tuple[Column, ...]
    has_header: bool = True

    @property
    def has_prose(self) -> bool:
        return any(column.kind == "prose" for column in self.columns)


class Names:
    """A table of the headers that each role goes by, the most trusted first."""

    def __init__(self, table: Mapping[str, str]) -> None:
        self.roles = tuple(table)
        self._meanings: dict[str, tuple[str, int]] = {
            plain_name(name): (role, rank)
            for role, names in table.items()
            for rank, name in enumerate(names.split())
        }

    def role(self, header: str) -> str | None:
        return self._meanings.get(plain_name(header), (None,))[0]

    def find(self, row: Sequence[str]) -> dict[str, list[int]]:
        """For each role in the row, the positions of its most trusted name."""
        found: dict[str, dict[int, list[int]]] = {}
        for position, header in enumerate(row):
            if meaning := self._meanings.get(plain_name(header)):
                found.setdefault(meaning[0], {}).setdefault(meaning[1], []).append(position)
        return {role: by_rank[min(by_rank)] for role, by_rank in found.items()}


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    """A header without case, punctuation, numbering or a unit in brackets."""
    name = unicodedata.normalize("NFKC", header).casefold()
    if "%" in name:  # "Close %" is a change, not a price
        return name
    name = re.sub(r"^\s*\d\.\s|(?<=\w)\s*[(\[](?!.*(adj|复权))[^)\]]*[)\]]\s*$", "", name)
    return re.sub(r"[\W_]", "", name)


def cell_kind(cell: str) -> Kind | None:
    """What a cell of the head looks like, for telling headers from data. None if it is missing."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    if cell.lower() in MISSING or cell.startswith("#N/A"):
        return None
    if _DATE.search(cell) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell):
        return "date"
    if re.fullmatch(r"\d\d?:\d\d[\d:.]*( ?[AaPp][Mm])?", cell):
        return "clock"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def is_data(row: Sequence[str]) -> bool:
    """Whether a row has a date or at least two numbers, which a header or a title has not."""
    numbers = 0
    for cell in row:
        kind = cell_kind(cell)
        numbers += kind == "number"
        if numbers == 2 or (kind == "date" and len(row) > 1):
            return True
    return False


def first_data(head: Head, header: int) -> Sequence[str]:
    """The first row of data under the header, or an empty one."""
    return next(filter(is_data, head[header + 1 :]), ())


def is_unnamed(header: str) -> bool:
    """Whether this is how pandas writes, or reads back, an index without a name."""
    return bool(re.fullmatch(r"|unnamed\d+(level\d+)?|index|(index)?level\d+", plain_name(header)))
