"""A stored model's file: arrays and text, never pickle."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hpfin.errors import InputError
from hpfin.io.runs import write_new
from hpfin.version import __version__

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"

# A file that names no command is a walk-forward's.
_UNNAMED = "walkforward"


def write_model(
    path: "str | os.PathLike[str]",
    command: str,
    arrays: Mapping[str, NDArray[Any]],
    metadata: Mapping[str, str],
) -> None:
    """To a new file, which appears whole or not at all. ``command`` is the one that makes such."""
    stamp = {"format_version": str(FORMAT_VERSION), "hpfin": __version__, "command": command}
    plain = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_new(Path(path).expanduser(), save(plain, stamp | dict(metadata)))


@contextmanager
def open_model(
    source: "str | os.PathLike[str]", command: str
) -> Iterator[tuple[dict[str, NDArray[Any]], dict[str, str]]]:
    """The arrays and metadata of a file, or of the run folder that holds one.

    Whatever cannot be made of them within the context is reported as damage.
    """
    path = Path(source).expanduser()
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise InputError(
            f"{source}: there is no stored model. Name a folder that hpfin {command} wrote, "
            f"with a {FILE_NAME}; for one without, repeat its run with --config."
        )
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise InputError(f"{path} has the newer format {version}. Upgrade hpfin.")
            if (maker := metadata.get("command", _UNNAMED)) != command:
                raise InputError(f"{path} is a model of hpfin {maker}, not of hpfin {command}.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - no dict
        yield arrays, metadata
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or no model of hpfin's ({error}).") from None
