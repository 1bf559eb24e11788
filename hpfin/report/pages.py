"""A page from any results."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from hpfin.errors import InputError
from hpfin.io.runs import write_new
from hpfin.report.page import Card, Part, render

# By name, so that a page of bars does not load the tick kernels.
_PARTS = {
    "WalkForward": ("parts", "of_walk_forward"),
    "Backtest": ("parts", "of_backtest"),
    "Evaluation": ("parts", "of_evaluation"),
    "Sweep": ("parts", "of_sweep"),
    "SymbolClusters": ("parts", "of_clusters"),
    "Assessment": ("text_parts", "of_assessment"),
    "NewsStudy": ("text_parts", "of_news"),
    "Study": ("tick_parts", "of_study"),
}
_LAST = "Latest ranks"


def html(*results: Any) -> str:
    """One page for results on the same data, such as a walk-forward and its backtest."""
    kinds = [type(result) for result in results]
    if not kinds or not all(
        k.__module__.startswith("hpfin.") and k.__name__ in _PARTS for k in kinds
    ):
        raise InputError(f"A report takes one or more of {', '.join(_PARTS)}.")
    found = list(map(_part, results))
    sections: dict[str, list[Card]] = {}
    for part in found:
        for name, cards in part.sections.items():
            sections.setdefault(name, []).extend(cards)
    sections[_LAST] = sections.pop(_LAST, [])

    check = found[0].summary["data"]
    settings = [
        f"{part.title}: "
        + ", ".join(f"{k}={v}" for k, v in part.summary["settings"].items() if v is not None)
        for part in found
    ]
    sections["Data and settings"] = [
        Card("Data check", lines=found[0].describe_data(check)),
        Card("Settings", lines=settings),
    ]
    verdict = [line for part in found for line in part.verdict]
    if "simulated" in check:
        verdict.append("The market is simulated.")
    notes = [note for part in found for note in part.notes]
    notes += ["No symbol ever delists, which may flatter the results."] * check.get(
        "survivors_only", 0
    )
    span = found[0].scope or "{symbols:,} symbol{}, {first_date} to {last_date}".format(
        "s" * (check["symbols"] > 1), **check
    )
    title = f"{found[0].title}: {span}"
    return render(title, verdict, list(dict.fromkeys(notes)), sections)


def _part(result: Any) -> Part:
    module, function = _PARTS[type(result).__name__]
    part: Part = getattr(import_module(f"hpfin.report.{module}"), function)(result)
    return part


def write(path: "str | os.PathLike[str]", *results: Any) -> None:
    """``html`` to a new file."""
    write_new(Path(path), html(*results).encode())
