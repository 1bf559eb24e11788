"""Run folders, which appear whole or not at all and never replace anything."""

import hashlib
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hpfin.errors import InputError
from hpfin.version import __version__
from hpfin_kernels.threads import thread_map

FORMAT_VERSION = 1

_LIBRARIES = (
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "numba",
    "numba-cuda",
    "cupy-cuda13x",
    "torch",
    "xgboost",
)


@contextmanager
def run_folder(out: Path) -> Iterator[Path]:
    """A hidden folder to write in, which becomes ``out`` if all goes well.

    It is made at once, so that a bad ``out`` is refused before the work and not after it.
    """
    target = out.resolve()
    draft = target.parent / f".hpfin-{uuid.uuid4().hex[:8]}.partial"
    made = [folder for folder in draft.parents if not os.path.lexists(folder)]
    try:
        if target.exists() and (
            not target.is_dir() or any(target.iterdir()) or target == Path.cwd()
        ):
            raise InputError(
                f"{out} already exists, and is never overwritten. Choose a new out='DIR'."
            )
        draft.mkdir(parents=True)
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        # Neither call can replace a folder that has gained files in the meantime.
        if target.exists():
            target.rmdir()
        draft.rename(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror or error}. Choose another out='DIR'."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # after a success, they are not empty
            for folder in made:
                folder.rmdir()


def write_new(path: Path, content: bytes) -> None:
    """A file that appears whole or not at all, and replaces nothing."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and is never overwritten. Choose a new name.")
    draft = path.with_name(f".hpfin-{uuid.uuid4().hex[:8]}.partial")
    try:
        draft.write_bytes(content)
        draft.rename(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def default_folder(command: str) -> Path:
    """A new name under ``runs/``, also for runs that start in the same second."""
    return Path("runs", f"{command}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}")


def write_summary(folder: Path, command: str, summary: Mapping[str, Any]) -> None:
    """Strict JSON: what is not a finite number is null."""
    stored = {
        "format_version": FORMAT_VERSION,
        "command": command,
        **summary,
        "versions": versions(),
    }
    text = json.dumps(_finite(stored), indent=2, ensure_ascii=False, allow_nan=False, default=str)
    (folder / "summary.json").write_text(text + "\n", "utf-8", errors="backslashreplace")


def without_data(summary: Mapping[str, Any]) -> dict[str, Any]:
    """For a summary within another, which has the same data check."""
    return {key: value for key, value in summary.items() if key != "data"}


def read_summary(path: Path) -> dict[str, Any]:
    """From the file, or from its run folder."""
    file = path / "summary.json" if path.is_dir() else path
    try:
        summary = json.loads(file.read_bytes())
        version, _ = int(summary["format_version"]), summary["command"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not the summary.json of a run ({error}).") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{file} has the newer format {version}. Upgrade hpfin.")
    return dict(summary)


def write_keyed(path: Path, scores: "pd.Series[float]") -> None:
    """Columns date, symbol and the series' name, a million rows at a time."""
    index = scores.index
    assert isinstance(index, pd.MultiIndex)
    dates, symbols = pa.array(index.levels[0]), pa.array(index.levels[1].tolist(), pa.string())
    schema = pa.schema(
        {"date": dates.type, "symbol": symbols.type, str(scores.name): pa.float64()},
        {"format_version": str(FORMAT_VERSION)},
    )
    with pq.ParquetWriter(path, schema, use_dictionary=["date", "symbol"]) as writer:
        for start in range(0, len(scores), 1 << 20):
            rows = slice(start, start + (1 << 20))
            labels = [
                level.take(codes[rows])
                for level, codes in zip((dates, symbols), index.codes, strict=True)
            ]
            writer.write_table(pa.table([*labels, scores.to_numpy()[rows]], schema=schema))


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """With its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.reset_index()
    for name in table.select_dtypes(["object", "string"]):
        table[name] = _inert(table[name].astype("string"))
    header = _inert(pd.Series(table.columns.astype(str))).tolist()
    table.to_csv(path, header=header, index=False, encoding="utf-8")


def _inert(text: "pd.Series[str]") -> "pd.Series[str]":
    live = text.str.match("[\\s\xa0\u2000-\u200a\u3000]*[=+@-]|[\t\r']", na=False)
    return text.mask(live, "'" + text[live])


def write_matrix(path: Path, matrix: pd.DataFrame) -> None:
    """Labelled on both sides, as ``pandas.read_parquet`` gives it back."""
    # A named index would be stored as a column, and could clash with a symbol of that name.
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    write_table(path, matrix.rename_axis(index=None, columns=None), **plain)


def write_table(path: Path, frame: pd.DataFrame, **options: Any) -> None:
    """As Parquet, with its format's version."""
    table = pa.Table.from_pandas(frame)
    metadata = table.schema.metadata | {"format_version": str(FORMAT_VERSION)}
    pq.write_table(table.replace_schema_metadata(metadata), path, **options)


def fingerprints(files: list[Path]) -> list[dict[str, Any]]:
    def fingerprint(path: Path) -> dict[str, Any]:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"path": str(path), "bytes": path.stat().st_size, "sha256": digest}

    return list(thread_map(fingerprint, files))


def versions() -> dict[str, str]:
    """Of hpfin, Python and whichever of the libraries that shape a result are installed."""
    found = {"hpfin": __version__, "python": python_version()}
    for name in _LIBRARIES:
        if package := next(iter(metadata.distributions(name=name)), None):
            found[name] = package.version
    return found


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
