"""What goes wrong with a file, as one message that starts with its name."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from hpfin.errors import DeviceError, InputError

_DAMAGE = (
    OSError,
    EOFError,
    pa.ArrowException,
    csv.Error,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(name) or isinstance(error, DeviceError):
            raise
        raise InputError(f"{name}: {error}") from None
    except PermissionError:
        raise InputError(f"{name}: permission denied. Make it readable.") from None
    except (UnicodeError, *_DAMAGE) as error:
        detail = str(error).partition("\n")[0][:200]
        advice = "Is it cut short or damaged?"
        if isinstance(error, UnicodeError) or "UTF8" in detail:
            advice = "It is not text in one encoding. Mend it, or set encoding='NAME'."
        raise InputError(f"{name}: it cannot be read: {detail!r}. {advice}") from None
