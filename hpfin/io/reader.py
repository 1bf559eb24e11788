"""The one table reader: a subject finds its columns in the head, and gets them back typed."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from hpfin.errors import InputError
from hpfin.io.faults import naming
from hpfin.io.layout import Column, Head, Layout
from hpfin.io.options import ReadOptions
from hpfin.io.sources import Entry, Source, entries
from hpfin.io.tables import Part, Table
from hpfin_kernels.threads import thread_map

_TEXT_TYPES = (pa.large_string(), pa.string_view(), pa.null(), pa.binary(), pa.large_binary())


def read_tables(
    source: Source, find_layout: Callable[[Head], Layout], options: ReadOptions
) -> tuple[list[Table], list[str]]:
    """A table for each layout in the source, and the names of its files that hold no rows.

    Files of one layout are parsed together, so one can show the order of day and month for all.
    """
    listed = entries(source, options)
    if not listed:
        raise InputError("There is nothing to read. Give at least one file or frame.")
    groups: dict[object, list[Part]] = defaultdict(list)
    empty = []
    for entry, parts in zip(listed, thread_map(partial(_read, find_layout), listed), strict=True):
        for part in parts:
            types = tuple(
                cells.type for column, cells in part.cells.items() if column.kind != "number"
            )
            groups[part.layout.columns, part.sheet.separator, types].append(part)
        if not parts:
            empty.append(entry.name)
    if not groups:
        raise InputError(f"{empty[0]}: it is empty, or has a header and no rows. Export it again.")
    return [Table(parts, options) for parts in groups.values()], empty


def _read(find_layout: Callable[[Head], Layout], entry: Entry) -> list[Part]:
    parts = []
    with naming(entry.name):
        for sheet in entry.open():
            if any(cell.strip() for row in sheet.head for cell in row):
                with naming(sheet.origin.name):
                    layout = find_layout(sheet.head)
                    columns = list(map(_plain, sheet.read(layout), layout.columns))
                if rows := len(columns[0]):
                    parts.append(
                        Part(sheet, layout, rows, dict(zip(layout.columns, columns, strict=True)))
                    )
    return parts


def _plain(cells: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    """One type for text, whichever of Arrow's several the source used."""
    coded = pa.types.is_dictionary(cells.type)
    kind = cells.type.value_type if coded else cells.type
    kind = pa.string() if kind in _TEXT_TYPES else kind
    if coded and cells.type != (wanted := pa.dictionary(pa.int32(), kind)):
        cells = cells.cast(wanted)
    return cells if cells.type == kind or (coded and column.kind != "number") else cells.cast(kind)
