"""The one table reader: a subject finds its columns in the head, and gets them back typed."""

import codecs
import csv
import lzma
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError, one_of
from hpfin.io.dates import DAY, NO_DATE, Stamps, parse_clocks, parse_dates
from hpfin.io.delimited import SUMMARY_ROW
from hpfin.io.layout import Column, Head, Layout
from hpfin.io.numbers import is_missing, parse_numbers
from hpfin.io.sheets import Sheet
from hpfin.io.sources import Entry, Source, TextOptions, entries
from hpfin_kernels.threads import thread_map

_DAMAGE = (
    OSError,
    EOFError,
    pa.ArrowException,
    csv.Error,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)


@dataclass(frozen=True)
class ReadOptions:
    """What settles the things that a file cannot show. None means: as the file shows."""

    date_format: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of("decimal", self.decimal, (".", ","))
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"separator must be one ASCII character, not {self.separator!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"encoding={self.encoding!r} is unknown. Try 'utf-8', 'cp1252' or 'gbk'."
            ) from None

    @property
    def zone(self) -> tzinfo | None:
        try:
            return None if self.timezone is None else ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"timezone={self.timezone!r} is unknown. Give a name such as 'Asia/Tokyo'."
            ) from None


class Texts(NamedTuple):
    """A column of repeated text. A missing cell is the empty string."""

    codes: NDArray[np.int32]
    values: list[str]


class Dates(NamedTuple):
    codes: NDArray[np.int32]
    values: Stamps


class Table:
    """The rows of all the sheets that share a layout, with each column parsed on demand."""

    def __init__(self, parts: list["_Part"], options: ReadOptions) -> None:
        self.columns, self._options = parts[0].layout.columns, options
        self.sheets, self._layouts = [part.sheet for part in parts], [part.layout for part in parts]
        self.bounds = np.cumsum([0, *(len(part.cells[0]) for part in parts)])
        """Sheet ``s`` has rows ``bounds[s]`` to ``bounds[s + 1]``."""
        self._cells = {
            column: pa.chunked_array(
                [chunk for part in parts for chunk in part.cells[place].chunks],
                parts[0].cells[place].type,
            )
            for place, column in enumerate(self.columns)
        }

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def column(self, role: str) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def locate(self, row: int) -> str:
        """The file and line of a row."""
        sheet = int(self.bounds.searchsorted(row, "right")) - 1
        return self.sheets[sheet].locate(self._layouts[sheet], row - int(self.bounds[sheet]))

    def release(self) -> None:
        """Free the cells. Rows can still be located."""
        self._cells.clear()

    def texts(self, column: Column) -> Texts:
        codes, values = self._distinct(column)
        if pa.types.is_floating(values.type):  # whole numbers, made floats by a missing one
            values = pc.if_else(pc.is_nan(values), None, values)
        with self._naming(column):
            text = pc.utf8_normalize(pc.cast(values, pa.string()), "NFC")
        text = pc.replace_substring_regex(text, r'^[\s\p{Z}\x00]*"?|"?[\s\p{Z}\x00]*$', "")
        return Texts(codes, text.fill_null("").to_pylist())

    def dates(self, column: Column, clock: Column | None = None) -> Dates:
        """A column of dates, with the times of day in another. Notes and totals get ``NO_DATE``."""
        codes, values = self._distinct(column)
        with self._naming(column):
            stamps = parse_dates(values, self._options.date_format)
            text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.cast(values, pa.string())))
        unread = (stamps.wall == NO_DATE) & ~np.asarray(is_missing(text))
        if unread.any():
            self._refuse_dates(column, np.flatnonzero(unread[codes]))
        if zone := self._options.zone:
            stamps = stamps.in_zone(zone)
        if clock is None or stamps.utc is not None:
            return Dates(codes, stamps)
        clock_codes, clock_values = self._distinct(clock)
        clocks = parse_clocks(clock_values)
        if not (clocks > 0).any():
            return Dates(codes, stamps)
        days = stamps.wall[codes]
        moments = np.where(
            days == NO_DATE, days, days - days % DAY + np.maximum(clocks, 0)[clock_codes]
        )
        encoded = pc.dictionary_encode(moments)
        return Dates(np.asarray(encoded.indices), Stamps(np.asarray(encoded.dictionary)))

    def numbers(
        self,
        columns: list[Column],
        rows: Callable[[], NDArray[np.bool_]],
        lenient: tuple[str, ...] = (),
    ) -> list[NDArray[np.float64]]:
        """Columns of numbers, with NaN for what is missing.

        Any other text is an error on the ``rows`` that matter, unless its role is ``lenient``.
        """
        with self._naming(None):
            parsed = parse_numbers(
                [self._cells[column] for column in columns],
                self._options.decimal,
                doubt_points=self.sheets[0].separator == ";",
            )
        arrays = []
        for column, (values, unread) in zip(columns, parsed, strict=True):
            if unread is not None and column.role not in lenient and pc.any(unread).as_py():
                for row in np.flatnonzero(unread.to_numpy() & rows())[:1]:
                    raise self._bad_cell(
                        column, row, "is not a number. Mend it, or leave it empty."
                    )
            arrays.append(values)
        return list(thread_map(_to_numpy, arrays))

    def _refuse_dates(self, column: Column, rows: NDArray[np.int64]) -> None:
        """A row without a date is a note, a line of totals or a repeated header; or else a fault."""
        numeric = [other for other in self.columns if other.kind == "number"]
        suspect = np.full(len(rows), not numeric)
        for other in numeric:
            cells = pc.cast(self._cells[other].take(rows), pa.string())
            suspect |= pc.match_substring_regex(cells, r"^\W*\d").fill_null(False).to_numpy()
        for row in rows[suspect]:
            texts = (
                self._cells[other][row].as_py() for other in self.columns if other.kind != "number"
            )
            if not any(SUMMARY_ROW.match(str(text)) for text in texts):
                remedy = "Mend it, or give the column's spelling, as in date_format='%d/%m/%Y'."
                if self._options.date_format:
                    remedy = f"It does not fit date_format={self._options.date_format!r}."
                raise self._bad_cell(column, row, f"is not a date. {remedy}")

    def _distinct(self, column: Column) -> tuple[NDArray[np.int32], pa.Array]:
        """Dates and symbols repeat, so only their distinct values are ever parsed."""
        with self._naming(column):
            cells = pc.dictionary_encode(self._cells[column]).unify_dictionaries().combine_chunks()
        values = pa.concat_arrays([cells.dictionary, pa.nulls(1, cells.dictionary.type)])
        return np.asarray(pc.cast(cells.indices, pa.int32()).fill_null(len(values) - 1)), values

    def _bad_cell(self, column: Column, row: int, complaint: str) -> InputError:
        cell = str(self._cells[column][row].as_py())[:80]
        return InputError(f"{self.locate(int(row))}, column {column.label!r}: {cell!r} {complaint}")

    def _naming(self, column: Column | None) -> AbstractContextManager[None]:
        name = self.sheets[0].origin.name + (" and others" if len(self.sheets) > 1 else "")
        return _naming(name if column is None else f"{name}, column {column.label!r}")


class _Part(NamedTuple):
    sheet: Sheet
    layout: Layout
    cells: list[pa.ChunkedArray]


def read_tables(
    source: Source, find_layout: Callable[[Head], Layout], options: ReadOptions
) -> tuple[list[Table], list[str]]:
    """A table for each layout in the source, and the names of its files that hold no rows.

    Files of one layout are parsed together, so one can show the order of day and month for all.
    """
    listed = entries(source, TextOptions(options.encoding, options.separator, options.decimal))
    if not listed:
        raise InputError("There is nothing to read. Give at least one file or frame.")
    groups: dict[object, list[_Part]] = defaultdict(list)
    empty = []
    for entry, parts in zip(
        listed, thread_map(partial(_read_entry, find_layout), listed), strict=True
    ):
        for part in parts:
            groups[
                part.layout.columns, part.sheet.separator, tuple(c.type for c in part.cells)
            ].append(part)
        if not parts:
            empty.append(entry.name)
    if not groups:
        raise InputError(f"{empty[0]}: it is empty, or has a header and no rows. Export it again.")
    return [Table(parts, options) for parts in groups.values()], empty


def _read_entry(find_layout: Callable[[Head], Layout], entry: Entry) -> list[_Part]:
    parts = []
    with _naming(entry.name):
        for sheet in entry.open():
            if any(cell.strip() for row in sheet.head for cell in row):
                with _naming(sheet.origin.name):
                    layout = find_layout(sheet.head)
                    cells = [
                        _plain(*pair)
                        for pair in zip(sheet.read(layout), layout.columns, strict=True)
                    ]
                if len(cells[0]):
                    parts.append(_Part(sheet, layout, cells))
    return parts


def _plain(cells: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    """One type for text, whichever of Arrow's several the source used."""
    coded = pa.types.is_dictionary(cells.type)
    kind = cells.type.value_type if coded else cells.type
    if kind in (pa.large_string(), pa.string_view(), pa.null(), pa.binary(), pa.large_binary()):
        kind = pa.string()
    if not coded:
        return cells if kind == cells.type else cells.cast(kind)
    if cells.type.value_type != kind or cells.type.index_type != pa.int32():
        cells = cells.cast(pa.dictionary(pa.int32(), kind))
    return cells.cast(kind) if column.kind == "number" else cells


def _to_numpy(values: pa.ChunkedArray) -> NDArray[np.float64]:
    # Always a copy, so that a later change to the user's frame cannot reach it.
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks])


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn what goes wrong with a file into one message that starts with its name."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise InputError(f"{name}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{name}: it is not text in one encoding ({error}). If it is a table, set encoding='NAME'."
        ) from None
    except _DAMAGE as error:
        detail = repr(str(error).partition("\n")[0][:200])
        raise InputError(
            f"{name}: it cannot be read: {detail}. Is it cut short or damaged?"
        ) from None
