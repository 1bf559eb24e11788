"""Finished work on disk, each piece under a digest of all that it depends on.

It is a cache. A change of input, setting or version changes the digest, and the work is redone.
"""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
Shelved: TypeAlias = Mapping[str, Any]
"""Some named arrays: themselves, or where they are on disk. ``fetch`` gives them back."""
Shelve: TypeAlias = Callable[[Columns], Shelved]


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
            return work(lambda columns: {"held": columns})
        result, arrays = self.folder / f"{key}.json", self.folder / f"{key}.arrays"
        if self.has(key):
            return json.loads(result.read_bytes())
        with whole_file(arrays) as file:

            def shelve(columns: Columns) -> Shelved:
                place = {"file": arrays.name, "offset": file.tell(), "names": list(columns)}
                for array in columns.values():
                    np.save(file, array, allow_pickle=False)
                return place

            text = json.dumps(work(shelve))
        with whole_file(result) as file:
            file.write(text.encode())
        return json.loads(text)

    def fetch(self, shelved: Shelved) -> Columns:
        if "held" in shelved:
            return dict(shelved["held"])
        path = Path(self.folder or "", shelved["file"])
        try:
            with path.open("rb") as file:
                file.seek(shelved["offset"])
                return {name: np.load(file, allow_pickle=False) for name in shelved["names"]}
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{path} is missing or damaged ({error}). Delete its folder, and run again."
            ) from None


@contextmanager
def work_folder(parent: Path, command: str, identity: object) -> Iterator[Path]:
    """A hidden folder for a command's checkpoints, which outlives it only if it is cut short."""
    from filelock import FileLock, Timeout

    folder, began = parent / f".hpfin-{command}-{digest(identity)[:12]}", time.monotonic()
    folder.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another hpfin {command} is at work on the same data in {folder}. Wait for it, or "
            "choose an out='DIR' in another folder."
        ) from None
    earlier = any(folder.glob("*.json"))
    with lock:
        try:
            yield folder
        except InputError as error:
            brief = time.monotonic() - began < _SECONDS_WORTH_KEEPING
            if brief and not (earlier or isinstance(error, DeviceError)):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears complete or not at all, even if two workers write it at once."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
