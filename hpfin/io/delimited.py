"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from itertools import islice
from statistics import multimode
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin.io.layout import SUMMARY_ROW, Layout, is_data
from hpfin.io.numbers import MISSING
from hpfin.io.options import ReadOptions
from hpfin.io.sheets import Sheet
from hpfin.io.sources import File, Origin
from hpfin_kernels.threads import equal_parts, thread_map

_HEAD_LINES = 60
_BLOCK_BYTES = 1 << 23
_SAMPLE_BYTES = 1 << 16
_NULLS = sorted({form for word in MISSING for form in (word, word.upper())} | {"NaN", "None"})
# A table has too few letters to choose among more; for any other there is ``encoding=``.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")
_NEWLINE = np.frombuffer(b"\n", np.uint8)
_TEXT = pa.dictionary(pa.int32(), pa.string())
_SEPARATORS: dict[frozenset[str], str] = {}
_IN_QUOTES = r'^"((?:[^"]|"")*)"$'


class TextSheet(Sheet):
    _lines_before = 0
    """In the blocks of its file that came before it."""

    def __init__(
        self,
        origin: Origin,
        data: pa.Buffer,
        load: Callable[[], pa.Buffer],
        options: ReadOptions,
    ) -> None:
        self.origin, self._load, self._decimal = origin, load, options.decimal
        self._data: pa.Buffer | None = data
        if options.prose:  # an article can be longer than the default allows
            csv.field_size_limit(max(csv.field_size_limit(), min(data.size, 2**31 - 1)))
        self._encoding = options.encoding or _detect_encoding(data)
        lines = list(islice(self._lines(self._data), _HEAD_LINES))
        self._lines_above = lines
        self.separator = options.separator or _detect_separator(lines)
        # Each line is parsed alone, so that a stray quote in a title does not swallow the table.
        self.head = [next(self._rows([line.rstrip("\r\n")])) for line in lines]

    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        data, self._data = self._data, None  # thousands of files may be held until all are read
        self._width = self._data_width(layout)
        del self.head, self._lines_above[layout.first_row :]
        if not self._width:
            return [pa.chunked_array([], pa.string()) for _ in layout.columns]
        return self._columns(data, layout)

    def read_on(self, layout: Layout, data: pa.Buffer) -> tuple["TextSheet", list[pa.ChunkedArray]]:
        """The next whole lines of the same file, once this sheet has been read."""
        sheet = copy(self)
        sheet._lines_before += _count(np.frombuffer(self._load(), np.uint8), "\n")
        sheet._load = lambda: data
        return sheet, sheet._columns(data, layout)

    def read_alike(
        self, layout: Layout, files: list[File]
    ) -> tuple[list[Sheet], list[int], list[pa.ChunkedArray]] | None:
        """Parse as one the files that start like this sheet, if all are plainly a row a line.

        Setting up a parser costs more than a small file's rows. Returns the sheets, the number
        of rows of each and their columns; or None, and then each must be read alone.
        """
        header = "".join(self._lines_above).encode(self._encoding)
        # An ASCII header shows nothing of another file's encoding, but UTF-8 checks itself.
        same_encoding = self._encoding == "utf8" or not header.isascii()
        if not (layout.has_header and header.endswith(b"\n") and same_encoding):
            return None
        sheets: list[Sheet] = []
        pieces, lines = [np.frombuffer(header, np.uint8)], []
        for file in files:
            text = np.frombuffer(file.load(), np.uint8)
            top, bottom = text[: len(header) + 3].tobytes(), text[-16:].tobytes()
            start = len(header) + 3 * top.startswith(codecs.BOM_UTF8)
            body = text[start : len(text) - len(bottom) + len(bottom.rstrip(b"\r\n"))]
            if not (len(body) and top[:start].endswith(header)):
                return None
            sheet = copy(self)
            sheet.origin, sheet._load = file.origin, file.load
            sheets.append(sheet)
            pieces += [body, _NEWLINE]
            lines.append(_count(body, "\n") + 1)
        columns = self._parse_quickly(pa.py_buffer(np.concatenate(pieces)), layout)
        return (sheets, lines, columns) if columns and len(columns[0]) == sum(lines) else None

    def lines(self) -> Iterator[str]:
        """The file as text, whether or not it is a table."""
        return self._lines(self._load())

    def locate(self, layout: Layout, row: int) -> str:
        lines = (line for line, cells in self._numbered(layout) if len(cells) == self._width)
        line = next(islice(lines, row, None), None)
        return f"{self.origin.name}, line {line}" if line else super().locate(layout, row)

    def _columns(self, data: pa.Buffer, layout: Layout) -> list[pa.ChunkedArray]:
        if layout.has_prose and self.separator == "\t":
            # Where each line is a whole row, a quote that seems to run on is part of its text.
            with suppress(pa.ArrowInvalid):
                return list(
                    map(_unquoted, self._parse(data, layout, pa.string(), None, quote=False))
                )
        columns = self._parse_quickly(data, layout) or self._parse_fully(data, layout)
        typed = [own.position for own in layout.columns if own.kind not in ("text", "prose")]
        if self._width - 1 not in typed:
            self._check_quotes(data, layout, len(columns[0]))
        return columns

    def _data_width(self, layout: Layout) -> int:
        """Rows may differ from the header by a trailing separator, and by nothing else."""
        rows = self.head[layout.first_row :]
        if not layout.has_header or not rows:
            widths = [len(row) for row in rows if row] if layout.has_prose else map(len, rows[:1])
            return max(multimode(widths), default=0)
        header = self.head[layout.first_row - 1]
        row = header if layout.has_prose else next(filter(is_data, rows), header)
        shorter, longer = sorted((header, row), key=len)
        needed = max(column.position for column in layout.columns) + 1
        return len(header) if "".join(longer[len(shorter) :]).strip() else max(needed, len(row))

    def _parse_quickly(self, data: pa.Buffer, layout: Layout) -> list[pa.ChunkedArray] | None:
        """If every line is a row. Numbers are typed at once, if they can be."""
        # Where semicolons separate, a point may set off thousands, so numbers start as text.
        plain = self.separator != ";" and self._decimal != ","
        for numbers in (pa.float64(), pa.string())[not plain :]:
            with suppress(pa.ArrowInvalid, UnicodeError):
                return self._parse(data, layout, numbers, None)
        return None

    def _parse_fully(self, data: pa.Buffer, layout: Layout) -> list[pa.ChunkedArray]:
        """With line breaks in quotes, and notes among the rows."""
        broken: list[str] = []

        def judge(row: pyarrow.csv.InvalidRow) -> str:
            broken.extend([row.text] * self._is_broken_data(layout, row.text))
            return "error" if broken else "skip"

        try:
            return self._parse(data, layout, pa.string(), judge)
        except pa.ArrowInvalid:
            if broken:
                raise self._broken_row(layout) from None
            raise

    def _parse(
        self,
        data: pa.Buffer,
        layout: Layout,
        numbers: pa.DataType,
        judge: Callable[[pyarrow.csv.InvalidRow], str] | None,
        *,
        quote: Literal['"', False] = '"',
    ) -> list[pa.ChunkedArray]:
        kinds = {"number": numbers, "moment": pa.string(), "prose": pa.large_string()}
        types = {str(column.position): kinds.get(column.kind, _TEXT) for column in layout.columns}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                skip_rows=layout.first_row,
                column_names=list(map(str, range(self._width))),
                encoding=self._encoding,
                block_size=_BLOCK_BYTES,
                use_threads=data.size > _BLOCK_BYTES and judge is None,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=quote,
                newlines_in_values=bool(judge) or layout.has_prose,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=_NULLS
            ),
        )
        return [table.column(str(column.position)) for column in layout.columns]

    def _is_broken_data(self, layout: Layout, line: str) -> bool:
        """Whether a line of the wrong width is part of the table, rather than a note under it."""
        cells = next(self._rows([line.partition("\n")[0].rstrip("\r")]))
        if "\n" in line.strip():  # an unclosed quote has swallowed the lines after it
            return True
        if layout.has_prose:  # nothing tells a note from a piece of a text
            return bool("".join(cells).strip())
        if SUMMARY_ROW.match(line) or not cells or cells[0].endswith(":"):
            return False
        return is_data(cells) or bool(re.fullmatch(r"\W*([A-Z.]*\W+)?\d[\W\d]*", line))

    def _broken_row(self, layout: Layout) -> InputError:
        misfits = (row for row in self._numbered(layout, strict=True) if len(row[1]) != self._width)
        line, cells = next(
            (row for row in misfits if self._is_broken_data(layout, self.separator.join(row[1]))),
            (0, []),
        )
        cause = "Is the file cut short?"
        if len(cells) > self._width:
            cause = f"Does a cell hold a {self.separator!r} without quotes?"
        return InputError(
            f"line {line} has {len(cells)} cells, where the table has {self._width}. {cause} "
            "Mend or delete the line."
        )

    def _check_quotes(self, data: pa.Buffer, layout: Layout, rows: int) -> None:
        """An unclosed quote in a row's last cell swallows the next rows and leaves it whole."""
        text = np.frombuffer(data, np.uint8)
        if _count(text[:-4], "\n") >= layout.first_row + rows and _count(text, '"'):
            deque(self._numbered(layout, strict=True), maxlen=0)

    def _numbered(self, layout: Layout, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row, slowly, with the line on which it starts."""
        lines = islice(self.lines(), layout.first_row, None)
        rows = csv.reader(lines, delimiter=self.separator, strict=strict)
        line = top = self._lines_before + layout.first_row + 1
        try:
            for cells in rows:
                yield line, cells
                line = top + rows.line_num
        except csv.Error:
            raise InputError(
                f"line {line} opens a quote that is not closed. Mend the line."
            ) from None

    def _lines(self, data: pa.Buffer) -> Iterator[str]:
        encoding = "utf-8-sig" if codecs.lookup(self._encoding).name == "utf-8" else self._encoding
        return io.TextIOWrapper(pa.BufferReader(data), encoding, newline="")

    def _rows(self, lines: list[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        return _unquoted(cells.cast(pa.string())).dictionary_encode()
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, _IN_QUOTES), inner, cells)


def _count(text: NDArray[np.uint8], character: str) -> int:
    blocks = (text[start : start + _BLOCK_BYTES] for start in range(0, len(text), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _detect_encoding(data: pa.Buffer) -> str:
    import chardet

    # Only bytes beyond ASCII tell encodings apart, so the sample starts near the first.
    raw = np.frombuffer(data, np.uint8)
    start, size = 0, 1024
    if len(raw) and max(thread_map(lambda part: raw[part].max(), equal_parts(len(raw)))) > 127:
        start, size = max(0, int((raw > 127).argmax()) - 1024) & ~3, _SAMPLE_BYTES
    sample = raw[start : start + size].tobytes()
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("it is not a table: expected CSV text, Parquet, Feather or xlsx.")
    return "utf8" if encoding.lower() in ("ascii", "utf-8", "utf-8-sig") else encoding


def _detect_separator(lines: list[str]) -> str:
    import clevercsv

    # One vendor's files share their punctuation, and thousands of them should not each pay.
    shape = frozenset(re.sub(r"[^,;\t|\n]+", "", "".join(lines[:8])).split("\n"))
    if shape not in _SEPARATORS:
        sample = "".join(lines)[:_SAMPLE_BYTES].replace("\0", "")
        dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
        _SEPARATORS[shape] = (dialect and dialect.delimiter) or ","
    return _SEPARATORS[shape]
