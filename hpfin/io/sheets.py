"""One file's or frame's cells, before they have a meaning."""

from abc import ABC, abstractmethod
from ast import literal_eval
from collections.abc import Iterator
from copy import copy
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hpfin.io.layout import Head, Layout
from hpfin.io.sources import Origin

_HEAD_ROWS = 3


class Sheet(ABC):
    origin: Origin
    head: Head
    separator = ""
    _rows_before = 0

    @abstractmethod
    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        """The layout's columns: typed where the source has types, and else as text."""

    def locate(self, layout: Layout, row: int) -> str:
        """Where a user would find a row of the data."""
        return f"{self.origin.name}, row {self._rows_before + row + 1}"


class FrameSheet(Sheet):
    """A pandas frame. Its index comes first, and stacked column names take a row each."""

    def __init__(self, origin: Origin, frame: pd.DataFrame) -> None:
        self.origin, self._frame = origin, frame
        # A plain row count says nothing, unlike dates, symbols or any named level.
        counts_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
        self._levels = 0 if counts_rows else frame.index.nlevels
        names = ["" if name is None else str(name) for name in frame.index.names[: self._levels]]
        self.head = [
            [*names, *map(str, frame.columns.get_level_values(level))]
            for level in range(frame.columns.nlevels)
        ]
        top = frame.head(_HEAD_ROWS)
        labels = top.index.to_frame().iloc[:, : self._levels]
        self.head += [
            list(map(str, (*label, *row)))
            for label, row in zip(labels.to_numpy(object), top.to_numpy(object), strict=True)
        ]

    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        skip = max(0, layout.first_row - self._frame.columns.nlevels)
        return [self._column(column.position)[skip:] for column in layout.columns]

    def _column(self, position: int) -> pa.ChunkedArray:
        if position < self._levels:
            values = self._frame.index.get_level_values(position).to_series()
        else:
            values = self._frame.iloc[:, position - self._levels]
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        # Arrow would force objects of mixed types or time zones into the first one's.
        mixed = values.dtype == object and pd.api.types.infer_dtype(values) not in (
            "string",
            "date",
        )
        cells = pa.array(values.astype("string") if mixed else values, from_pandas=True)
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


class ArrowSheet(Sheet):
    def __init__(self, origin: Origin, table: pa.Table) -> None:
        self.origin, self._table = origin, table
        self.head = _typed_head(table.schema)

    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        return [self._table.column(column.position) for column in layout.columns]


class ParquetSheet(Sheet):
    """Only the wanted columns are decoded, and repeated text stays a dictionary."""

    def __init__(self, origin: Origin, data: pa.Buffer | IO[bytes]) -> None:
        self.origin, self._data = origin, data
        self._schema = pq.ParquetFile(data).schema_arrow
        self.head = _typed_head(self._schema)

    def read(self, layout: Layout) -> list[pa.ChunkedArray]:
        file, names = self._open(layout)
        table = file.read(list(dict.fromkeys(names)))
        self._data = None  # thousands of files may be held until all are read
        return [table.column(name) for name in names]

    def batches(self, layout: Layout, rows: int) -> Iterator[tuple[Sheet, list[pa.ChunkedArray]]]:
        """``read``, so many rows at a time."""
        (file, names), sheet = self._open(layout), copy(self)
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names))):
            yield copy(sheet), [pa.chunked_array([batch.column(name)]) for name in names]
            sheet._rows_before += len(batch)

    def _open(self, layout: Layout) -> tuple[pq.ParquetFile, list[str]]:
        names = [self._schema.names[column.position] for column in layout.columns]
        coded = [n for n, column in zip(names, layout.columns, strict=True) if column.repeats]
        return pq.ParquetFile(self._data, read_dictionary=coded, pre_buffer=False), names


def _typed_head(schema: pa.Schema) -> Head:
    """The names, over a row of examples: types say enough without decoding any data."""
    names: Head = [schema.names]
    if len(levels := (schema.pandas_metadata or {}).get("column_indexes", ())) > 1:
        stacked = [
            literal_eval(n) if n.startswith("('") else [n] * len(levels) for n in schema.names
        ]
        names = list(zip(*stacked, strict=True))
    return [*names, [_example(field.type) for field in schema]]


def _example(kind: pa.DataType) -> str:
    if pa.types.is_temporal(kind):
        return "00:00" if pa.types.is_time(kind) else "2000-01-01"
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return "1" if numeric else "text"
