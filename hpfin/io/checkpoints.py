"""Finished work on disk, each piece under a digest of all that it depends on.

It is a cache. A change of input, setting or version changes the digest, and the work is redone.
"""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hpfin.errors import DeviceError, InputError
from hpfin.version import __version__

_FORMAT_VERSION = 1
_SECONDS_WORTH_KEEPING = 30

Columns: TypeAlias = dict[str, NDArray[Any]]
Shelved: TypeAlias = dict[str, Any]
"""A list of tables: in ``tables`` themselves, or with a ``file`` their offsets in it."""
Shelve: TypeAlias = Callable[[Iterable[Columns]], Shelved]


def digest(*parts: object) -> str:
    text = json.dumps([_FORMAT_VERSION, __version__, *parts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Checkpoints:
    folder: Path | None
    """With None, nothing is kept and arrays stay in memory."""

    def has(self, key: str) -> bool:
        folder = self.folder
        return folder is not None and all(
            (folder / f"{key}.{end}").exists() for end in ("json", "arrays")
        )

    def once(self, key: str, work: Callable[[Shelve], Any]) -> Any:
        """What ``work`` gave under this key, now or before. It must be fit for JSON."""
        if self.folder is None:
            return work(lambda tables: {"tables": list(tables)})
        result, arrays = self.folder / f"{key}.json", self.folder / f"{key}.arrays"
        if self.has(key):
            with suppress(ValueError):  # a damaged one is done again
                return json.loads(result.read_bytes())
        with whole_file(arrays) as file:

            def shelve(tables: Iterable[Columns]) -> Shelved:
                offsets = []
                with _writing(arrays):
                    for table in tables:
                        offsets.append(file.tell())
                        for array in (np.array(list(table)), *table.values()):
                            np.save(file, array, allow_pickle=False)
                return {"file": arrays.name, "tables": offsets}

            text = json.dumps(work(shelve))
        with whole_file(result) as file:
            file.write(text.encode())
        return json.loads(text)

    def fetch(self, shelved: Shelved) -> list[Columns]:
        if "file" not in shelved:
            return list(map(dict, shelved["tables"]))
        path, tables = Path(self.folder or "", shelved["file"]), []
        try:
            with path.open("rb") as file:
                for offset in shelved["tables"]:
                    file.seek(offset)
                    tables.append({name: np.load(file) for name in np.load(file).tolist()})
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{path} is missing or damaged ({error}). Delete its folder, and run again."
            ) from None
        return tables


@contextmanager
def work_folder(parent: Path, command: str, identity: object) -> Iterator[Path]:
    """A hidden folder for a command's checkpoints, which outlives it only if it is cut short."""
    from filelock import FileLock, Timeout

    folder, began = parent / f".hpfin-{command}-{digest(identity)[:12]}", time.monotonic()
    made = [own for own in folder.absolute().parents if not os.path.lexists(own)]
    try:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / "lock")
            held = None
            with suppress(Timeout):
                held = lock.acquire(blocking=False)
        if held is None:
            raise InputError(
                f"Another hpfin {command} is at work on the same data in {folder}. Wait for it, or "
                "choose an out='DIR' in another folder."
            )
        earlier = any(folder.glob("*.json"))
        with held:
            try:
                yield folder
            except InputError as error:
                brief = time.monotonic() - began < _SECONDS_WORTH_KEEPING
                if brief and not (earlier or isinstance(error, DeviceError)):
                    shutil.rmtree(folder, ignore_errors=True)
                raise
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):  # unless they hold something
            for own in made:
                own.rmdir()


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears complete or not at all, even if two workers write it at once."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with _writing(path):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceError(
            f"Cannot write in {path.parent}: {error.strerror or error}. Free some space there, or "
            "choose another folder."
        ) from None
