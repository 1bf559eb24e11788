"""One file of any size, as a series of tables that each fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO

import pyarrow as pa

from hpfin.errors import InputError
from hpfin.io.delimited import TextSheet
from hpfin.io.faults import naming
from hpfin.io.layout import Head, Layout
from hpfin.io.options import ReadOptions
from hpfin.io.reader import make_part, open_sheets, read_part
from hpfin.io.sheets import ParquetSheet
from hpfin.io.sources import WORKBOOKS, File, Frame
from hpfin.io.tables import Part, Table

BLOCK_BYTES, BLOCK_ROWS = 1 << 25, 1 << 20
_USUAL_LINE = 1 << 12


def read_blocks(
    item: File | Frame, find_layout: Callable[[Head], Layout], options: ReadOptions
) -> Iterator[Table]:
    """Workbooks, Feather files and UTF-16 text come whole. A header alone gives no table."""
    found: list[Layout] = []

    def noting(head: Head) -> Layout:
        found.append(find_layout(head))
        return found[-1]

    with naming(item.origin.name):
        for part in _parts(item, noting, options):
            if part and part.rows[0]:
                yield Table([part], options)
        if not found:
            raise InputError("it is empty. Export it again.")


def _parts(
    item: File | Frame, find_layout: Callable[[Head], Layout], options: ReadOptions
) -> Iterator[Part | None]:
    if isinstance(item, File) and item.suffix not in WORKBOOKS:
        with item.open() as stream:
            start = stream.read(6)
            if start.startswith(b"PAR1"):
                sheet = ParquetSheet(item.origin, stream if stream.seekable() else item.load())
                layout = find_layout(sheet.head)
                for batch, columns in sheet.batches(layout, BLOCK_ROWS):
                    yield make_part([batch], [len(columns[0])], columns, layout)
                return
            # A line of UTF-16 does not end at the byte that ends other lines.
            if start != b"ARROW1" and b"\0" not in start:
                yield from _text_parts(item, stream, start, find_layout, options)
                return
    for whole in open_sheets(item, options):
        yield read_part(find_layout, whole)


def _text_parts(
    file: File,
    stream: IO[bytes],
    start: bytes,
    find_layout: Callable[[Head], Layout],
    options: ReadOptions,
) -> Iterator[Part | None]:
    def lines(before: bytes = b"") -> pa.Buffer:
        # Arrow's pool keeps its pages between blocks, where Python's would be faulted in anew.
        block = pa.allocate_buffer(len(before) + BLOCK_BYTES + _USUAL_LINE)
        text = memoryview(block).cast("B")
        text[: len(before)] = before
        size = len(before) + stream.readinto(text[len(before) : -_USUAL_LINE])  # type: ignore[attr-defined]
        if len(rest := stream.readline()) > _USUAL_LINE:
            return pa.py_buffer(text[:size].tobytes() + rest)
        text[size : size + len(rest)] = rest
        return block.slice(0, size + len(rest))

    first = lines(start)
    sheet = TextSheet(file.origin, first, lambda: first, options)
    if not any(cell.strip() for row in sheet.head for cell in row):
        return
    layout = find_layout(sheet.head)
    columns = sheet.read(layout)
    yield make_part([sheet], [len(columns[0])], columns, layout)
    layout = replace(layout, first_row=0, has_header=False)
    while block := lines():
        sheet, columns = sheet.read_on(layout, block)
        yield make_part([sheet], [len(columns[0])], columns, layout)
