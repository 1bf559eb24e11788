"""From what a user names or passes to sheets: files, folders, globs, archives and frames."""

import csv
import glob
import io
import lzma
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Protocol, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.feather

from hpfin.errors import InputError
from hpfin.io.delimited import TextSheet
from hpfin.io.options import ReadOptions
from hpfin.io.sheets import ArrowSheet, FrameSheet, Origin, ParquetSheet, Sheet


class ArrowStream(Protocol):
    """An Arrow table, a Polars frame, or anything else with Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = (
    "str | os.PathLike[str] | pd.DataFrame | pd.Series[Any] | ArrowStream | Sequence[Source]"
    " | Mapping[str, Source]"
)

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
_TABLES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".parquet", ".pq", ".feather", ".arrow"}
_EXTENSIONS = {*_CODECS, ".xz", ".zip", *_WORKBOOKS, *_TABLES}


@dataclass(frozen=True)
class Entry:
    """Something that opens as one or more sheets."""

    name: str
    open: Callable[[], Iterator[Sheet]]


def entries(source: Source, options: ReadOptions) -> list[Entry]:
    """Everything that the source names, in a fixed order. Nothing is read yet."""
    if isinstance(source, str | os.PathLike):
        return [
            Entry(str(path), partial(_open_file, str(path), path, partial(_map, path), options))
            for path in list_files(source)
        ]
    if isinstance(source, Mapping):
        return [_frame_entry(frame, f"frame {key!r}", str(key)) for key, frame in source.items()]
    if isinstance(source, list | tuple):
        return [entry for item in source for entry in entries(item, options)]
    return [_frame_entry(source, "the frame", None)]


def list_files(source: "str | os.PathLike[str]") -> list[Path]:
    """The file itself, or the tables in a folder and below it, or those that match a glob."""
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    files = set()
    for match in matches:
        if match.is_dir():
            files |= {
                file
                for file in match.rglob("*")
                if _is_table(file.relative_to(match)) and file.is_file()
            }
        elif _is_table(PurePath(match.name)):
            files.add(match)
    if not files or not str(source):
        cause = "the folder holds no tables" if path.is_dir() else "there is no such file"
        raise InputError(
            f"{source}: {cause}. Name a CSV, Parquet, Feather or xlsx file, or a folder of them."
        )
    return sorted(files)


def _is_table(path: PurePath) -> bool:
    hidden = any(part.startswith((".", "__", "~$")) for part in path.parts)
    prose = path.stem.lower() in ("readme", "license", "licence")
    return path.suffix.lower() in _EXTENSIONS and not hidden and not prose


def _frame_entry(frame: object, name: str, symbol: str | None) -> Entry:
    origin = Origin(name, symbol=symbol)
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("close" if frame.name is None else frame.name)
    if isinstance(frame, pd.DataFrame):
        return Entry(name, lambda: iter([FrameSheet(origin, frame)]))
    if hasattr(frame, "__arrow_c_stream__"):
        return Entry(name, lambda: iter([ArrowSheet(origin, pa.table(frame))]))
    raise InputError(
        f"Cannot read a {type(frame).__name__}. Give a path, a folder, a glob, a list of them, or "
        "a pandas, Polars or Arrow table."
    )


def _map(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _open_file(
    name: str, path: PurePath, load: Callable[[], pa.Buffer], options: ReadOptions
) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    stem = path.with_suffix("") if suffix in _EXTENSIONS else path
    if suffix in _CODECS:
        yield from _open_file(
            name, stem, lambda: pa.input_stream(load(), _CODECS[suffix]).read_buffer(), options
        )
    elif suffix == ".xz":
        yield from _open_file(name, stem, lambda: pa.py_buffer(lzma.decompress(load())), options)
    elif suffix == ".zip":
        archive = zipfile.ZipFile(pa.BufferReader(load()))
        for member in sorted(filter(_is_table, map(PurePath, archive.namelist()))):
            unzip = partial(_unzip, archive, member.as_posix())
            yield from _open_file(f"{name}/{member}", stem / member, unzip, options)
    elif suffix in _WORKBOOKS:
        yield from _open_workbook(name, stem, load(), options)
    else:
        data, origin = load(), Origin(name, stem)
        magic = data[:6].to_pybytes()
        if magic.startswith(b"PAR1"):
            yield ParquetSheet(origin, data)
        elif magic == b"ARROW1":
            yield ArrowSheet(origin, pyarrow.feather.read_table(pa.BufferReader(data)))
        else:
            yield TextSheet(origin, data, load, options)


def _unzip(archive: zipfile.ZipFile, member: str) -> pa.Buffer:
    return pa.py_buffer(archive.read(member))


def _open_workbook(
    name: str, stem: PurePath, data: pa.Buffer, options: ReadOptions
) -> Iterator[Sheet]:
    """Each sheet that holds a table goes on as CSV text, so that one parser serves both."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            title: book.get_sheet_by_name(title).to_python(False) for title in book.sheet_names
        }
    except CalamineError as error:
        raise OSError(error) from error
    sheets = {title: rows for title, rows in sheets.items() if rows and len(rows[0]) > 1}
    for title, rows in sheets.items():
        text = io.StringIO()
        csv.writer(text).writerows(map(_workbook_cell, row) for row in rows)
        load = partial(pa.py_buffer, text.getvalue().encode())
        origin = Origin(f"{name}, sheet {title!r}", stem / title if len(sheets) > 1 else stem)
        yield TextSheet(origin, load(), load, replace(options, encoding="utf8", separator=","))


def _workbook_cell(cell: object) -> str:
    # A workbook stores every number as a float, including symbols such as 600000.
    return (
        str(int(cell))
        if isinstance(cell, float) and cell.is_integer()
        else str(cell).replace("\n", " ")
    )
