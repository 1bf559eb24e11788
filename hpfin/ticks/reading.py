"""``read_ticks``: each file is split by symbol and day, and then each symbol-day is cleaned."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hpfin.errors import InputError, flag
from hpfin.io import Source
from hpfin.io.checkpoints import Checkpoints, digest
from hpfin.io.faults import naming
from hpfin.io.runs import fingerprints
from hpfin.io.sources import Origin
from hpfin.parallel import Scheduler, Workers, open_workers
from hpfin.ticks import file_names
from hpfin.ticks.check import day_name, spell_counts
from hpfin.ticks.cleaning import clean_day
from hpfin.ticks.collection import Ticks
from hpfin.ticks.conventions import QUOTE_CONDITIONS, SALE_CONDITIONS, Conventions
from hpfin.ticks.days import Day
from hpfin.ticks.splitting import Input, Piece, list_inputs, split

Progress = Callable[[str, int, int], None]

_Pieces = list[tuple[str, Piece]]
"""Each with the digest of its input."""


def read_ticks(
    source: "Source | None" = None,
    *,
    quotes: "Source | None" = None,
    trades: "Source | None" = None,
    symbols: str | Iterable[str] | None = None,
    start: object = None,
    end: object = None,
    hours: str | Iterable[str] | None = None,
    timezone: str | None = None,
    lot: float | None = None,
    max_spread: float | None = None,
    depth: str = "total",
    sale_conditions: str | Iterable[str] = SALE_CONDITIONS,
    quote_conditions: str | Iterable[str] = QUOTE_CONDITIONS,
    columns: str | Mapping[str, str | int | None] | None = None,
    time_unit: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    skip_bad_files: bool = False,
    store: "str | os.PathLike[str] | None" = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
) -> Ticks:
    """Trades and quotes, cleaned, with the best quote across venues and each trade's sign.

    It reads NYSE Daily TAQ, WRDS, LOBSTER, Lean, Databento's CSV, plain tables of quotes or of
    trades, and streams of bid, ask and trade events. No rule looks ahead of the row that it judges.

    Parameters
    ----------
    source
        A file, folder, glob or frame, or a list of them. Each table shows what it holds.
    quotes, trades
        The same, for tables of one kind alone.
    symbols, start, end
        Read only these.
    hours
        As in ``"09:30-11:30,13:00-15:00"``, or ``"all"``. By default 09:30-16:00 for TAQ, Lean and
        LOBSTER, and else the whole day.
    timezone
        The exchange's. By default stamps are local as written, and those in UTC are New York's.
    lot
        Shares in a unit of quote size. By default 100 for TAQ before 3 November 2025, and else 1.
    max_spread
        A venue's quote that is wider is cleared. By default 5 for TAQ, and else no limit.
    depth
        The best quote's size is the ``"total"`` over venues, or the ``"largest"`` one's.
    sale_conditions, quote_conditions
        The codes to keep beside a blank, or ``"all"``.
    columns, date_format, decimal, separator, encoding
        As in ``read_bars``.
    time_unit
        Of a time of day that is a number: s, ms, us or ns since midnight, or ``"hhmmss"``.
    skip_bad_files
        Name a file that cannot be read in ``check["failures"]``, and go on without its day.
    store
        A folder to hold the days, so that memory holds only those in use. What it already has of
        the same files and settings is not read again.
    workers, scheduler
        So many new processes, or a Dask cluster's address or ``Client``.
    """
    conventions = Conventions.of(locals())
    skipping, report = flag("skip_bad_files", skip_bad_files), progress or (lambda *_: None)
    given = {None: source, "quotes": quotes, "trades": trades}
    inputs = [
        own for kind, data in given.items() if data is not None for own in list_inputs(data, kind)
    ]
    if not inputs:
        raise InputError(
            "Give a file, a folder or a frame, as the source or as quotes= and trades=."
        )
    inputs = _with_distinct_names(inputs)
    checkpoints = open_store(store)
    with open_workers(workers, scheduler) as pool:
        shared = [file for own in inputs for file in own.files][:1]
        pool.check_shared([*shared, *filter(None, [checkpoints.folder])])
        results: list[dict[str, Any]] = []
        for result in pool.map(partial(_split, conventions, checkpoints), inputs, threads=True):
            if "failure" in result and not (skipping or inputs[len(results)].is_binary_feed):
                raise InputError(result["failure"])
            results.append(result)
            report("reading", len(results), len(inputs))
        failures = [own["failure"] for own in results if "failure" in own]
        groups = _by_symbol_and_day(results, paired=source is None and len(inputs) == 2)
        lost = _lost(
            [own for own, r in zip(inputs, results, strict=True) if "failure" in r], groups
        )
        kept = [(key[0], own) for key, own in sorted(groups.items()) if key not in lost]
        if not kept:
            raise InputError(failures[0] if failures else _nothing_selected(conventions))
        resumed = sum(checkpoints.has(_key(group)) for group in kept)
        days = _clean(pool, conventions, checkpoints, kept, report)
    origin = {
        "rows_without_time": sum(own.get("undated", 0) for own in results),
        "failures": failures,
        "days_lost": [day_name(*key) for key in sorted(lost)],
        "days_resumed": resumed,
        "inputs": [file for own in results for file in own["files"]],
    }
    ticks = Ticks(days, origin)
    _refuse_if_empty(ticks.check)
    if failures and not skipping:
        warnings.warn(f"Not read: {failures[0]}", stacklevel=2)
    return ticks


def as_ticks(ticks: "Ticks | Source") -> Ticks:
    return ticks if isinstance(ticks, Ticks) else read_ticks(ticks)


def open_store(store: "str | os.PathLike[str] | None") -> Checkpoints:
    if store is None:
        return Checkpoints(None)
    folder = Path(store).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {store}: {error.strerror}. Choose another store=."
        ) from None
    return Checkpoints(folder)


def _with_distinct_names(inputs: list[Input]) -> list[Input]:
    """Rows are taken to have a known order only if they come from one table."""
    names = Counter(own.name for own in inputs)
    return [
        own.renamed(f"{own.name} (input {number})") if names[own.name] > 1 else own
        for number, own in enumerate(inputs, 1)
    ]


def _split(conventions: Conventions, checkpoints: Checkpoints, given: Input) -> dict[str, Any]:
    files: list[dict[str, Any]] = []
    try:
        # A frame has no cheap identity, so its work is never taken up again.
        identity: object = os.urandom(16).hex()
        if given.files and checkpoints.folder:
            with naming(given.name):
                identity = files = fingerprints(list(given.files))
        key = digest(identity, given.wanted, conventions)
        found = checkpoints.once(key, partial(split, given, conventions))
    except InputError as error:
        return {"failure": str(error), "files": files}
    return {**found, "key": key, "files": files}


def _by_symbol_and_day(
    results: list[dict[str, Any]], *, paired: bool
) -> dict[tuple[str, int], _Pieces]:
    """``paired`` is one table of quotes and one of trades, whose names need not agree."""
    pieces = [(own["key"], Piece(*piece)) for own in results for piece in own.get("pieces", ())]
    names = {piece.symbol: piece.named for _, piece in pieces}
    renamed = {}
    if paired and len(names) == 2 and not all(names.values()):
        best = max(names, key=lambda name: (names[name], name != file_names.UNNAMED))
        if len({(key, piece.symbol) for key, piece in pieces}) == 2:
            renamed = dict.fromkeys(names, best)
    groups: dict[tuple[str, int], _Pieces] = {}
    for key, piece in pieces:
        groups.setdefault((renamed.get(piece.symbol, piece.symbol), piece.day), []).append(
            (key, piece)
        )
    return groups


def _lost(failed: list[Input], groups: Mapping[tuple[str, int], _Pieces]) -> set[tuple[str, int]]:
    """The symbol-days that a bad file's name shows it was part of. The rest would mislead."""
    paths = [own.files[0] for own in failed if own.files and not own.is_binary_feed]
    stems = [path.with_name(re.sub(r"(\.\w{2,7})+$", "", path.name)) for path in paths]
    named = {(file_names.symbol_of(Origin("", stem)), file_names.day_of(stem)) for stem in stems}
    return {(symbol, day) for symbol, day in groups if (symbol.upper(), day) in named}


def _clean(
    pool: Workers,
    conventions: Conventions,
    checkpoints: Checkpoints,
    groups: Sequence[tuple[str, _Pieces]],
    report: Progress,
) -> list[Day]:
    days = []
    for day in pool.map(partial(_clean_one, conventions, checkpoints), groups, threads=True):
        days.append(day)
        report("cleaning", len(days), len(groups))
    return days


def _key(group: tuple[str, _Pieces]) -> str:
    return digest(sorted({key for key, _ in group[1]}), group[0], group[1][0][1].day)


def _clean_one(
    conventions: Conventions, checkpoints: Checkpoints, group: tuple[str, _Pieces]
) -> Day:
    symbol, pieces = group[0], [piece for _, piece in group[1]]
    key = _key(group)
    found = checkpoints.once(key, partial(clean_day, pieces, conventions, checkpoints.fetch))
    return Day(symbol, pieces[0].day, **found, store=checkpoints, key=key)


def _nothing_selected(conventions: Conventions) -> str:
    symbols = f" of symbols={','.join(conventions.symbols)}" if conventions.symbols else ""
    return f"There is no trade or quote{symbols} with a time from start= to end=."


def _refuse_if_empty(check: Mapping[str, Any]) -> None:
    for kind in ("quotes", "trades"):
        removed = check[f"{kind}_removed"]
        if removed and not check["quotes"] + check["trades"]:
            raise InputError(
                f"Cleaning left no {kind} ({spell_counts(removed)}). The hours were "
                f"{' and '.join(check['hours'])}: check hours=, timezone= and the condition codes."
            )
