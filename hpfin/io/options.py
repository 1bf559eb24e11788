"""The settings of the table reader."""

import io
from dataclasses import dataclass
from datetime import tzinfo
from typing import ClassVar
from zoneinfo import ZoneInfo

from hpfin.errors import InputError, one_of


@dataclass(frozen=True)
class ReadOptions:
    """What settles the things that a file cannot show. None means: as the file shows."""

    date_format: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    timezone: str | None = None

    prose: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of("decimal", self.decimal, (".", ","))
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n'
        ):
            raise InputError(
                f"separator must be one character such as ';', not {self.separator!r}."
            )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"encoding={self.encoding!r} is unknown. Try 'utf-8', 'cp1252' or 'gbk'."
            ) from None
        self.zone()

    def zone(self) -> tzinfo | None:
        try:
            return None if self.timezone is None else ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"timezone={self.timezone!r} is unknown. Give a name such as 'Asia/Tokyo'."
            ) from None


class ProseOptions(ReadOptions):
    """For a table of texts, which may have no date or number to be known by."""

    prose = True
