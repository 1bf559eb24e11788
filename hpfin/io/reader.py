"""The one table reader: a subject finds its columns in the head, and gets them back typed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import pandas as pd
import pyarrow as pa

from hpfin.errors import InputError
from hpfin.io.delimited import TextSheet
from hpfin.io.faults import naming
from hpfin.io.layout import Column, Head, Layout
from hpfin.io.options import ReadOptions
from hpfin.io.records import JSON, read_records
from hpfin.io.sheets import ArrowSheet, FrameSheet, ParquetSheet, Sheet
from hpfin.io.sources import WORKBOOKS, File, Frame, Source, expand
from hpfin.io.tables import Part, Table
from hpfin.io.workbooks import open_workbook
from hpfin_kernels.threads import thread_map

_BATCH_BYTES, _BATCH_FILES = 1 << 23, 256
_TEXT_TYPES = (pa.large_string(), pa.string_view(), pa.null(), pa.binary(), pa.large_binary())


def read_tables(
    source: Source, find_layout: Callable[[Head], Layout], options: ReadOptions
) -> tuple[list[Table], list[str]]:
    """A table for each layout in the source, and the names of its files that hold no rows.

    Files of one layout are parsed together, so one can show the order of day and month for all.
    """
    items = expand(source)
    if not items:
        raise InputError(f"There is no table in {source}. Give at least one file or frame.")
    groups: dict[object, list[Part]] = defaultdict(list)
    empty = []
    for parts, names in thread_map(
        partial(_read_batch, find_layout, options), list(_batches(items))
    ):
        empty += names
        for part in parts:
            types = tuple(
                cells.type for column, cells in part.cells.items() if column.kind != "number"
            )
            groups[part.layout.columns, part.sheets[0].separator, types].append(part)
    if not groups:
        raise InputError(f"{empty[0]}: it is empty, or has a header and no rows. Export it again.")
    return [Table(parts, options) for parts in groups.values()], empty


def _batches(items: list[File | Frame]) -> Iterator[list[File | Frame]]:
    """Neighbouring small files, which are likely to be of one kind."""
    batch: list[File | Frame] = []
    size = 0
    for item in items:
        own = item.size if isinstance(item, File) else _BATCH_BYTES
        if batch and (size + own > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += own
    yield batch


def _read_batch(
    find_layout: Callable[[Head], Layout], options: ReadOptions, batch: list[File | Frame]
) -> tuple[list[Part], list[str]]:
    parts, empty = [], []
    for item in batch:
        with naming(item.origin.name):
            found = [
                part
                for sheet in open_sheets(item, options)
                if (part := read_part(find_layout, sheet))
            ]
        parts += found
        if not found:
            empty.append(item.origin.name)
        elif item is batch[0] and (rest := _read_alike(found[0], batch[1:])):
            return [*parts, rest], empty
    return parts, empty


def open_sheets(item: File | Frame, options: ReadOptions) -> Iterable[Sheet]:
    if isinstance(item, Frame):
        if isinstance(item.data, pd.DataFrame):
            return [FrameSheet(item.origin, item.data)]
        return [ArrowSheet(item.origin, pa.table(item.data))]
    if item.suffix in WORKBOOKS:
        return open_workbook(item, options)
    data = item.load()
    if options.prose and item.suffix in JSON:
        return [FrameSheet(item.origin, read_records(data, lines=item.suffix != ".json"))]
    magic = data[:6].to_pybytes()
    if magic.startswith(b"PAR1"):
        return [ParquetSheet(item.origin, data)]
    if magic == b"ARROW1":
        return [ArrowSheet(item.origin, pa.ipc.open_file(data).read_all())]
    return [TextSheet(item.origin, data, item.load, options)]


def read_part(find_layout: Callable[[Head], Layout], sheet: Sheet) -> Part | None:
    if not any(cell.strip() for row in sheet.head for cell in row):
        return None
    with naming(sheet.origin.name):
        layout = find_layout(sheet.head)
        columns = sheet.read(layout)
        return make_part([sheet], [len(columns[0])], columns, layout) if len(columns[0]) else None


def _read_alike(model: Part, items: list[File | Frame]) -> Part | None:
    sheet, files = model.sheets[0], [item for item in items if isinstance(item, File)]
    if isinstance(sheet, TextSheet) and files and files == items:
        # Read alone, a faulty file gets a message of its own.
        with suppress(InputError), naming(""):
            alike = sheet.read_alike(model.layout, files)
            return make_part(*alike, model.layout) if alike else None
    return None


def make_part(
    sheets: list[Sheet], rows: list[int], columns: list[pa.ChunkedArray], layout: Layout
) -> Part:
    cells = {
        column: _plain(own, column) for column, own in zip(layout.columns, columns, strict=True)
    }
    return Part(sheets, layout, rows, cells)


def _plain(cells: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    """One type for text, whichever of Arrow's several the source used."""
    if column.kind == "prose":
        return cells.cast(pa.large_string())
    coded = pa.types.is_dictionary(cells.type)
    kind = cells.type.value_type if coded else cells.type
    kind = pa.string() if kind in _TEXT_TYPES else kind
    if coded and cells.type != (wanted := pa.dictionary(pa.int32(), kind)):
        cells = cells.cast(wanted)
    return cells if cells.type == kind or (coded and column.repeats) else cells.cast(kind)
