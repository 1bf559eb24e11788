"""From what a user names or passes to its files and frames: folders, globs and archives."""

import glob
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, Protocol, TypeAlias

import pandas as pd
import pyarrow as pa

from hpfin.errors import InputError
from hpfin.io.faults import naming


class ArrowStream(Protocol):
    """An Arrow table, a Polars frame, or anything else with Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = (
    "str | os.PathLike[str] | pd.DataFrame | pd.Series[Any] | ArrowStream | Sequence[Source]"
    " | Mapping[Any, pd.DataFrame | pd.Series[Any] | ArrowStream]"
)

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_TABLES = {".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".parquet", ".pq", ".feather", ".arrow"}
_EXTENSIONS = {*_CODECS, ".xz", ".zip", *WORKBOOKS, *_TABLES}
# Smaller files are read faster than they are mapped.
_MAPPED_BYTES = 1 << 22


class Origin(NamedTuple):
    name: str
    """For messages."""
    path: PurePath | None = None
    """Without the extensions. It may hold the symbol or the date."""
    symbol: str | None = None
    """The key of a frame in a mapping."""


class File(NamedTuple):
    origin: Origin
    suffix: str
    size: int
    """As stored."""
    load: Callable[[], pa.Buffer]
    """Its bytes, decompressed."""
    open: Callable[[], IO[bytes]]
    """The same, as a stream."""


class Frame(NamedTuple):
    origin: Origin
    data: pd.DataFrame | ArrowStream


def expand(source: Source) -> list[File | Frame]:
    """Everything that the source names, in a fixed order."""
    if isinstance(source, str | os.PathLike):
        files: list[File | Frame] = []
        for path in list_files(source):
            name, size = str(path), path.stat().st_size
            files += _unpack(name, path, size, partial(_load, name, size), partial(_stream, name))
        return files
    if isinstance(source, Mapping):
        return [
            _frame(Origin(f"frame {key!r}", symbol=str(key)), data) for key, data in source.items()
        ]
    if isinstance(source, list | tuple):
        return [found for item in source for found in expand(item)]
    return [_frame(Origin("the frame"), source)]


def list_files(source: "str | os.PathLike[str]") -> list[Path]:
    """The file itself, or the tables in a folder and below it, or those that match a glob."""
    named = os.path.expanduser(source)  # Path("") would mean this folder
    if os.path.isfile(named):
        return [Path(named)]
    is_folder = os.path.isdir(named)
    files: set[str] = set()
    for match in [named] if is_folder else glob.glob(named, recursive=True):
        # Hidden files and folders do not match **.
        below = glob.glob(f"{glob.escape(match)}/**", recursive=True)
        files.update(filter(_is_table, [match, *below]))
    if not files:
        cause = "the folder holds no tables" if is_folder else "there is no such file"
        raise InputError(
            f"{source}: {cause}. Name a CSV, Parquet, Feather or xlsx file, or a folder of them."
        )
    paths = [path for path in map(Path, sorted(files)) if path.is_file()]
    # A run's features lie two folders below its summary.
    above = {path.parent: {path.parent, path.parent.parent.parent} for path in paths}
    runs = set(filter(_is_run_folder, set().union(*above.values())))
    return [path for path in paths if runs.isdisjoint(above[path.parent])]


def _is_run_folder(folder: Path) -> bool:
    """Results may well lie among the bars."""
    with suppress(OSError), (folder / "summary.json").open("rb") as summary:
        return bool(re.match(rb'{\s*"format_version": \d+,\s*"command"', summary.read(100)))
    return False


def _is_table(path: str) -> bool:
    stem, dot, extension = path.replace(os.sep, "/").rpartition("/")[2].lower().rpartition(".")
    other = stem.startswith((".", "~$")) or stem in ("readme", "license", "licence")
    daily_taq = not dot and "_us_all_" in extension  # NYSE's files unpack without an extension
    return (dot + extension in _EXTENSIONS or daily_taq) and not other


def _frame(origin: Origin, data: object) -> Frame:
    if isinstance(data, pd.Series):
        data = data.to_frame("close" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame) or hasattr(data, "__arrow_c_stream__"):
        return Frame(origin, data)
    raise InputError(
        f"Cannot read a {type(data).__name__}. Give a path, a folder, a glob, a list of them, or a "
        "pandas, Polars or Arrow table (collect a lazy one first)."
    )


def _load(path: str, size: int) -> pa.Buffer:
    if size < _MAPPED_BYTES:
        with open(path, "rb", buffering=0) as small:
            return pa.py_buffer(small.read())
    with pa.memory_map(path) as large:
        return large.read_buffer()


def _stream(path: str) -> IO[bytes]:
    return open(path, "rb")


def _unpack(
    name: str,
    path: PurePath,
    size: int,
    load: Callable[[], pa.Buffer],
    stream: Callable[[], IO[bytes]],
) -> Iterator[File]:
    suffix = path.suffix.lower()
    stem = path.with_suffix("") if suffix in _EXTENSIONS else path
    if suffix in _CODECS:
        yield from _unpack(
            name,
            stem,
            size,
            lambda: pa.input_stream(load(), _CODECS[suffix]).read_buffer(),
            lambda: io.BufferedReader(pa.input_stream(stream(), _CODECS[suffix])),
        )
    elif suffix == ".xz":
        yield from _unpack(
            name,
            stem,
            size,
            lambda: pa.py_buffer(lzma.decompress(load())),
            lambda: lzma.LZMAFile(stream()),  # noqa: SIM115 - its caller closes it
        )
    elif suffix == ".zip":
        with naming(name):
            archive = zipfile.ZipFile(pa.BufferReader(load()))
        for member in sorted(filter(_is_table, archive.namelist())):
            unzip, size = partial(_unzip, archive, member), archive.getinfo(member).file_size
            yield from _unpack(f"{name}/{member}", stem / member, size, partial(_all, unzip), unzip)
    else:
        yield File(Origin(name, stem), suffix, size, load, stream)


def _unzip(archive: zipfile.ZipFile, member: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:  # encrypted, or compressed in a way that Python lacks
        raise OSError(error) from error


def _all(stream: Callable[[], IO[bytes]]) -> pa.Buffer:
    with stream() as opened:
        return pa.py_buffer(opened.read())
