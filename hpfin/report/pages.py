"""A page from any results."""

import os
from pathlib import Path
from typing import Any

from hpfin.cluster import SymbolClusters
from hpfin.errors import InputError
from hpfin.io.runs import write_new
from hpfin.portfolio import Backtest, Evaluation
from hpfin.report import parts
from hpfin.report.page import Card, render
from hpfin.report.tick_parts import of_study
from hpfin.studies.sweeps import Sweep
from hpfin.ticks import Study
from hpfin.walkforward import WalkForward

_PARTS: dict[type, Any] = {
    WalkForward: parts.of_walk_forward,
    Backtest: parts.of_backtest,
    Evaluation: parts.of_evaluation,
    Sweep: parts.of_sweep,
    SymbolClusters: parts.of_clusters,
    Study: of_study,
}
_LAST = "Latest ranks"


def html(*results: Any) -> str:
    """One page for results on the same data, such as a walk-forward and its backtest."""
    if not results or any(type(result) not in _PARTS for result in results):
        raise InputError(f"A report takes one or more of {', '.join(k.__name__ for k in _PARTS)}.")
    found = [_PARTS[type(result)](result) for result in results]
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
    span = "{symbols:,} symbol{}, {first_date} to {last_date}".format(
        "s" * (check["symbols"] > 1), **check
    )
    title = f"{found[0].title}: {span}"
    return render(title, verdict, list(dict.fromkeys(notes)), sections)


def write(path: "str | os.PathLike[str]", *results: Any) -> None:
    """``html`` to a new file."""
    write_new(Path(path), html(*results).encode())
