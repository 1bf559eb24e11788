"""JSON records as a frame. Times stay text, so that their zones are not lost."""

import json

import pandas as pd
import pyarrow as pa

from hpfin.errors import InputError

JSON = (".json", ".jsonl", ".ndjson")


def read_records(data: pa.Buffer, *, lines: bool) -> pd.DataFrame:
    """They may lie under one key of an object. What is nested within them is left out."""
    try:
        text = data.to_pybytes()
        records = (
            list(map(json.loads, filter(bytes.strip, text.splitlines())))
            if lines
            else json.loads(text)
        )
        tables = (
            [own for own in records.values() if _is_records(own)]
            if isinstance(records, dict)
            else []
        )
        return pd.DataFrame(tables[0] if len(tables) == 1 else records, dtype=object).map(_cell)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"it is no JSON table ({error}). Name a file with a record on each line .jsonl."
        ) from None


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(own, dict) for own in value)


def _cell(value: object) -> object:
    if isinstance(value, list) and not _is_records(value):
        return ", ".join(map(str, value))
    return None if isinstance(value, list | dict) else value
