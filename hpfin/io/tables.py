"""The cells of a table's columns, parsed by their declared kinds."""

from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin.io.dates import DAY, NO_DATE, Stamps, parse_clocks, parse_dates
from hpfin.io.faults import naming
from hpfin.io.layout import SUMMARY_ROW, Column, Layout, plain_name
from hpfin.io.moments import holds_clocks, parse_times_of_day, quick_stamps
from hpfin.io.numbers import decimal_mark, is_missing, parse_numbers, tidy
from hpfin.io.options import ReadOptions
from hpfin.io.sheets import Sheet
from hpfin_kernels.threads import thread_map

_PADDING = r'^[\s\p{Z}\x00]*"?|"?[\s\p{Z}\x00]*$'


class Part(NamedTuple):
    """What was read of one or more sheets, and how many rows each gave."""

    sheets: list[Sheet]
    layout: Layout
    rows: list[int]
    cells: dict[Column, pa.ChunkedArray]


class Texts(NamedTuple):
    """A column of repeated text. A missing cell is the empty string."""

    codes: NDArray[np.int32]
    values: list[str]


class Dates(NamedTuple):
    codes: NDArray[np.int32]
    values: Stamps

    def known(self) -> NDArray[np.bool_]:
        """Which rows have a date."""
        return np.asarray((self.values.wall != NO_DATE)[self.codes])


class _Numbers(NamedTuple):
    values: NDArray[np.float64]
    unread: list[int]
    """The rows that hold other text."""


class Table:
    """The rows of all the sheets that share a layout, with each column parsed on demand."""

    def __init__(self, parts: list[Part], options: ReadOptions) -> None:
        self._parts, self._options = parts, options
        self.columns, self.origins = (
            parts[0].layout.columns,
            [sheet.origin for part in parts for sheet in part.sheets],
        )
        self.layout = parts[0].layout
        self.name = self.origins[0].name + (" and others" if len(self.origins) > 1 else "")
        self.bounds = np.cumsum([0, *(rows for part in parts for rows in part.rows)])
        """Sheet ``s`` has rows ``bounds[s]`` to ``bounds[s + 1]``."""

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def column(self, role: str) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def locate(self, row: int) -> str:
        """The file and line of a row."""
        part, row = self._find(row)
        sheet, row = split_row(part.rows, row)
        return part.sheets[sheet].locate(part.layout, row)

    def release(self) -> None:
        """Free the cells. Rows can still be located."""
        vars(self).pop("_numbers", None)
        for part in self._parts:
            part.cells.clear()

    def texts(self, column: Column) -> Texts:
        codes, values = self._distinct(column)
        if pa.types.is_floating(values.type):  # whole numbers, made floats by a missing one
            values = pc.if_else(pc.is_nan(values), None, values)
        with self._naming(column):
            text = pc.replace_substring_regex(pc.cast(values, pa.string()), _PADDING, "")
        return Texts(codes, text.fill_null("").to_pylist())

    def prose(self, column: Column) -> pa.ChunkedArray:
        """As ``large_string``, and as written."""
        return self._whole(column)

    def dates(self, column: Column, clock: Column | None = None) -> Dates:
        """A column of dates, with the times of day in another. Notes and totals get ``NO_DATE``."""
        codes, values = self._distinct(column)
        with self._naming(column):
            stamps = parse_dates(values, self._options.date_format)
        unread = stamps.wall == NO_DATE
        text = tidy(values.filter(unread))
        # The year 9999 is how databases write "no end".
        blank = pc.or_kleene(is_missing(text), pc.match_substring_regex(text, r"^9999|\D9999$"))
        unread[unread] = ~np.asarray(blank)
        if unread.any():
            self._refuse_dates(column, np.flatnonzero(unread[codes]))
        dates = Dates(codes, stamps)
        if clock is not None and stamps.utc is None:
            dates = self._with_clock(dates, clock)
        zone = self._options.zone()
        return Dates(dates.codes, dates.values.in_zone(zone)) if zone else dates

    def stamps(self, column: Column) -> Stamps:
        """``dates`` for each row, of a column whose values seldom repeat."""
        if self._options.date_format is None and (found := quick_stamps(self._whole(column))):
            return found
        codes, values = self.dates(column)
        return values.take(codes)

    def has_clocks(self, column: Column) -> bool:
        """Whether the column has times of day alone."""
        with self._naming(column):
            return holds_clocks(self._whole(column))

    def times_of_day(self, column: Column, unit: str | None) -> NDArray[np.int64] | None:
        """In nanoseconds; or None if the column has dates too. Notes get ``NO_DATE``."""
        cells = self._whole(column)
        with self._naming(column):
            if not (unit or holds_clocks(cells)):
                return None
            clocks = parse_times_of_day(cells, unit)
        if len(rows := np.flatnonzero(clocks == NO_DATE)):
            rows = rows[~np.asarray(is_missing(tidy(cells.take(rows))))]
            self._refuse_dates(column, rows, "is not a time of day. Mend it, or set time_unit=.")
        return clocks

    def numbers(self, column: Column, dated: Dates | None) -> NDArray[np.float64]:
        """A new array, with NaN for what is missing.

        Other text is an error on the rows that are ``dated``, and missing without that argument.
        """
        values, unread = self._numbers[column]
        return self.numbers_on(column, dated.known()) if dated and unread else values

    def numbers_on(self, column: Column, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        """``numbers``, where other text is an error on these rows."""
        values, unread = self._numbers[column]
        if faults := [row for row in unread if rows[row]]:
            raise self.bad_cell(column, faults[0], "is not a number. Mend it, or leave it empty.")
        return values

    def bad_cell(self, column: Column, row: int, complaint: str) -> InputError:
        cell = self._cell(column, row)[:80]
        return InputError(f"{self.locate(row)}, column {column.label!r}: {cell!r} {complaint}")

    @cached_property
    def _numbers(self) -> dict[Column, _Numbers]:
        chunks = {
            column: self._chunks(column) for column in self.columns if column.kind == "number"
        }
        text = [
            pa.chunked_array([chunk for chunk in own if chunk.type == pa.string()], pa.string())
            for own in chunks.values()
        ]
        decimal = self._options.decimal or "."
        if self._options.decimal is None and any(map(len, text)):
            with naming(self.name):
                decimal = decimal_mark(text, doubt_points=self._parts[0].sheets[0].separator == ";")

        def parse(column: Column) -> _Numbers:
            # Arrow's pool has pages left from parsing, where NumPy would fault in new ones.
            numbers, row = _Numbers(np.frombuffer(pa.allocate_buffer(8 * len(self))), []), 0
            with self._naming(column):
                for chunk in chunks[column]:
                    values, unread = parse_numbers(chunk, decimal)
                    numbers.values[row : row + len(chunk)] = values.to_numpy(zero_copy_only=False)
                    if unread is not None:
                        numbers.unread.extend((row + np.flatnonzero(unread)).tolist())
                    row += len(chunk)
            return numbers

        return dict(zip(chunks, thread_map(parse, chunks), strict=True))

    def _with_clock(self, dates: Dates, column: Column) -> Dates:
        codes, values = self._distinct(column)
        clocks, days = parse_clocks(values), dates.values.wall[dates.codes]
        unread = (clocks == NO_DATE) & ~np.asarray(is_missing(tidy(values)))
        if (rows := np.flatnonzero(unread[codes] & dates.known())).size:
            # Some vendors repeat the date in front of the time.
            with suppress(InputError):
                whole = parse_dates(values, None)
                if (np.abs(whole.wall[codes[rows]] // DAY - days[rows] // DAY) <= 1).all():
                    return Dates(codes, whole)
            complaint = (
                "is not a time of day. If the rows are daily, leave it out with columns='time='."
            )
            raise self.bad_cell(column, rows[0], complaint)
        if not (clocks > 0).any():
            return dates
        moments = np.where(days == NO_DATE, days, days - days % DAY + np.maximum(clocks, 0)[codes])
        encoded = pc.dictionary_encode(moments)
        return Dates(np.asarray(encoded.indices), Stamps(np.asarray(encoded.dictionary)))

    def _refuse_dates(self, column: Column, rows: NDArray[np.int64], complaint: str = "") -> None:
        """A row with no date must be a note, a repeated header or a line of totals."""
        labels = {plain_name(other.label) for other in self.columns}
        for other, numbers in self._numbers.items():
            for row in sorted(set(rows.tolist()).intersection(numbers.unread)):
                if plain_name(self._cell(other, row)) in labels - {plain_name(other.label)}:
                    raise self.bad_cell(
                        other, row, "starts a table in another order. Split the file."
                    )
        if self._numbers:
            rows = rows[
                np.any([~np.isnan(own.values[rows]) for own in self._numbers.values()], axis=0)
            ]
        short = [other for other in self.columns if other.kind != "prose"]
        for row in rows.tolist():
            if not any(SUMMARY_ROW.match(self._cell(other, row)) for other in short):
                remedy = "Mend it, or give the spelling, as in date_format='%d/%m/%Y'."
                if self._options.date_format:
                    remedy = f"It does not fit date_format={self._options.date_format!r}."
                raise self.bad_cell(column, row, complaint or f"is not a date. {remedy}")

    def _distinct(self, column: Column) -> tuple[NDArray[np.int32], pa.Array]:
        """Dates and symbols repeat, so only their distinct values are ever parsed."""
        with self._naming(column):
            chunks = pc.dictionary_encode(self._whole(column)).unify_dictionaries().chunks
        known = chunks[0].dictionary
        codes = [
            chunk.indices.fill_null(len(known)) if chunk.null_count else chunk.indices
            for chunk in chunks
        ]
        return np.concatenate(codes), pa.concat_arrays([known, pa.nulls(1, known.type)])

    def _whole(self, column: Column) -> pa.ChunkedArray:
        return pa.chunked_array(self._chunks(column))

    def _chunks(self, column: Column) -> list[pa.Array]:
        return [chunk for part in self._parts for chunk in part.cells[column].chunks]

    def _find(self, row: int) -> tuple[Part, int]:
        number, row = split_row([sum(part.rows) for part in self._parts], row)
        return self._parts[number], row

    def _cell(self, column: Column, row: int) -> str:
        part, own_row = self._find(row)
        return str(part.cells[column][own_row].as_py())

    def _naming(self, column: Column) -> AbstractContextManager[None]:
        return naming(f"{self.name}, column {column.label!r}")


def split_row(sizes: list[int], row: int) -> tuple[int, int]:
    """Which of some consecutive stretches holds a row, and where in it."""
    starts = np.cumsum([0, *sizes])
    number = int(starts.searchsorted(row, "right")) - 1
    return number, int(row - starts[number])
