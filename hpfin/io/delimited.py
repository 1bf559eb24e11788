"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from hpfin.errors import InputError
from hpfin.io.layout import SUMMARY_ROW, Layout, is_data
from hpfin.io.numbers import MISSING
from hpfin.io.options import ReadOptions
from hpfin.io.sheets import Origin, Sheet

_HEAD_LINES = 60
_BLOCK_BYTES = 1 << 22
_SAMPLE_BYTES = 1 << 16
_NULLS = sorted({form for word in MISSING for form in (word, word.upper())} | {"NaN", "None"})
_TEXT = pa.dictionary(pa.int32(), pa.string())
_SEPARATORS: dict[frozenset[str], str] = {}


class TextSheet(Sheet):
    def __init__(
        self,
        origin: Origin,
        data: pa.Buffer,
        load: Callable[[], pa.Buffer],
        options: ReadOptions,
    ) -> None:
        self.origin, self._load, self._decimal = origin, load, options.decimal
        self._data: pa.Buffer | None = data
        self._encoding = options.encoding or _detect_encoding(self._data)
        lines = list(islice(self._lines(self._data), _HEAD_LINES))
        self.separator = options.separator or _detect_separator(lines)
        # Each line is parsed alone, so that a stray quote in a title does not swallow the table.
        self.head = [next(self._rows([line.rstrip("\r\n")])) for line in lines]

    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        data, self._data = self._data, None  # thousands of files may be held until all are read
        self._width = self._data_width(layout)
        del self.head
        if not self._width:
            return [pa.chunked_array([], pa.string()) for _ in layout.columns]
        # Where semicolons separate, a point may set off thousands, so numbers start as text.
        if self.separator != ";" and self._decimal != ",":
            with suppress(pa.ArrowInvalid):
                return self._parse(data, layout, pa.float64())
        return self._parse(data, layout, pa.string())

    def locate(self, layout: Layout, row: int) -> str:
        lines = (line for line, cells in self._numbered(layout) if len(cells) == self._width)
        line = next(islice(lines, row, None), None)
        return f"{self.origin.name}, line {line}" if line else super().locate(layout, row)

    def _data_width(self, layout: Layout) -> int:
        """Rows may differ from the header by a trailing separator, and by nothing else."""
        rows = self.head[layout.first_row :]
        if not layout.has_header or not rows:
            return len(rows[0]) if rows else 0
        header = self.head[layout.first_row - 1]
        row = next(filter(is_data, rows), header)
        shorter, longer = sorted((header, row), key=len)
        needed = max(column.position for column in layout.columns) + 1
        return len(header) if "".join(longer[len(shorter) :]).strip() else max(needed, len(row))

    def _parse(
        self, data: pa.Buffer, layout: Layout, numbers: pa.DataType
    ) -> list[pa.ChunkedArray]:
        types = {str(c.position): numbers if c.kind == "number" else _TEXT for c in layout.columns}
        broken: list[str] = []

        def judge(row: pyarrow.csv.InvalidRow) -> str:
            broken.extend(filter(self._is_broken_data, [row.text]))
            return "error" if broken else "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    skip_rows=layout.first_row,
                    column_names=list(map(str, range(self._width))),
                    encoding=self._encoding,
                    block_size=_BLOCK_BYTES,
                    use_threads=data.size > _BLOCK_BYTES,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, invalid_row_handler=judge
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=_NULLS
                ),
            )
        except pa.ArrowInvalid:
            if broken:
                raise self._broken_row(layout) from None
            raise
        return [table.column(str(column.position)) for column in layout.columns]

    def _is_broken_data(self, line: str) -> bool:
        """Whether a line of the wrong width is part of the table, rather than a note under it."""
        cells = next(self._rows([line.partition("\n")[0].rstrip("\r")]))
        if "\n" in line.strip():  # an unclosed quote has swallowed the lines after it
            return True
        if SUMMARY_ROW.match(line) or not cells or cells[0].endswith(":"):
            return False
        return is_data(cells) or bool(re.fullmatch(r"\W*([A-Z.]*\W+)?\d[\W\d]*", line))

    def _broken_row(self, layout: Layout) -> InputError:
        line, cells = next(
            (line, cells)
            for line, cells in self._numbered(layout)
            if len(cells) != self._width and self._is_broken_data(self.separator.join(cells))
        )
        cause = "Is the file cut short?"
        if len(cells) > self._width:
            cause = f"Does a cell hold a {self.separator!r} without quotes?"
        return InputError(
            f"line {line} has {len(cells)} cells, where the table has {self._width}. {cause} "
            "Mend or delete the line."
        )

    def _numbered(self, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        lines = islice(self._lines(self._load()), layout.first_row, None)
        rows = csv.reader(lines, delimiter=self.separator)
        return ((layout.first_row + rows.line_num, cells) for cells in rows)

    def _lines(self, data: pa.Buffer) -> Iterator[str]:
        encoding = "utf-8-sig" if codecs.lookup(self._encoding).name == "utf-8" else self._encoding
        return io.TextIOWrapper(pa.BufferReader(data), encoding, newline="")

    def _rows(self, lines: list[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)


def _detect_encoding(data: pa.Buffer) -> str:
    # Only bytes beyond ASCII tell encodings apart, so the sample starts near the first.
    raw = np.frombuffer(data, np.uint8)
    start, size = 0, 1024
    if raw.max(initial=0) > 127:
        start, size = max(0, int((raw > 127).argmax()) - 1024) & ~3, _SAMPLE_BYTES
    sample = raw[start : start + size].tobytes()
    encoding = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if encoding is None:
        raise InputError("it is not a table: expected CSV text, Parquet, Feather or xlsx.")
    return "utf8" if encoding.lower() in ("ascii", "utf-8", "utf-8-sig") else encoding


def _detect_separator(lines: list[str]) -> str:
    # One vendor's files share their punctuation, and thousands of them should not each pay.
    shape = frozenset(re.sub(r"[^,;\t|\n]+", "", "".join(lines[:8])).split("\n"))
    if shape not in _SEPARATORS:
        sample = "".join(lines)[:_SAMPLE_BYTES]
        dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
        _SEPARATORS[shape] = (dialect and dialect.delimiter) or ","
    return _SEPARATORS[shape]
