"""The exceptions, and the checks that raise them for a bad setting."""

import math
from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral, Real


class InputError(ValueError):
    """The data or a setting cannot be used. The message gives the cause and the remedy."""


class DeviceError(InputError):
    """The chosen device is missing, broken or too small for the job."""


def whole_number(name: str, value: object, least: int, why: str = "") -> int:
    """The setting as an ``int``, if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}{why}.")
    return int(value)


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """The setting as a ``float``, if it is finite and lies from ``least`` to ``most``."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (least <= number <= most and math.isfinite(number)):
        allowed = f"of {least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        allowed = "that is finite" if least == -math.inf else allowed
        raise InputError(f"{name} must be a number {allowed}, not {value!r}.")
    return number


def flag(name: str, value: object) -> bool:
    """The setting as a ``bool``, if it is Python's or NumPy's."""
    if type(value).__name__ != "bool":
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """The setting in lower case, if it is one of ``choices``."""
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value.strip().lower()


def listed(name: str, values: object, most: int = 1_000_000) -> list[object]:
    """The setting as a list. It may be one value, or text with commas between several."""
    if isinstance(values, str):
        values = [value.strip() for value in values.split(",")]
    found = list(islice(values, most + 1)) if isinstance(values, Iterable) else [values]
    if not 0 < len(found) <= most:
        raise InputError(f"{name} must have from 1 to {most:,} values.")
    return found
