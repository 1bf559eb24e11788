"""``read_ticks``: each file is split by symbol and day, and then each symbol-day is cleaned."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hpfin.errors import DeviceError, InputError, flag
from hpfin.io import Source
from hpfin.io.checkpoints import Checkpoints, digest
from hpfin.io.faults import naming
from hpfin.io.runs import fingerprints
from hpfin.parallel import Scheduler, Workers, open_workers
from hpfin.ticks.check import day_name, spell_counts, summed
from hpfin.ticks.cleaning import clean_day
from hpfin.ticks.collection import Ticks
from hpfin.ticks.conventions import QUOTE_CONDITIONS, SALE_CONDITIONS, Conventions
from hpfin.ticks.days import Day
from hpfin.ticks.grouping import Group, check_clocks, gather, spoiled
from hpfin.ticks.inputs import Input, list_inputs
from hpfin.ticks.splitting import split

Progress = Callable[[str, int, int], None]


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
    blank_side: str | None = None,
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
    blank_side
        A quote's blank side is ``"withdrawn"`` or ``"unchanged"``. Plain tables of many must say.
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
    inputs = list_inputs({None: source, "quotes": quotes, "trades": trades})
    checkpoints, failed = open_store(store), list[Input]()
    with open_workers(workers, scheduler) as pool:
        shared = [file for own in inputs for file in own.files][:1]
        pool.check_shared([*shared, *filter(None, [checkpoints.folder])])
        results: list[dict[str, Any]] = []
        for result in pool.map(partial(_split, conventions, checkpoints), inputs, threads=True):
            if "failure" in result:
                failed.append(inputs[len(results)])
                if not (skipping or failed[-1].is_binary_feed):
                    raise InputError(result["failure"])
            results.append(result)
            report("reading", len(results), len(inputs))
        failures = [own["failure"] for own in results if "failure" in own]
        groups = gather(results, paired=source is None and len(inputs) == 2)
        if conventions.symbols is not None:
            groups = [own for own in groups if own.symbol.upper() in conventions.symbols]
        lost = spoiled(failed, groups)
        if not (groups := [own for own in groups if (own.symbol, own.day) not in lost]):
            raise InputError(failures[0] if failures else _nothing_found(conventions))
        resumed, days = sum(checkpoints.has(group.key) for group in groups), []
        for day in pool.map(partial(_clean, conventions, checkpoints), groups, threads=True):
            days.append(day)
            report("cleaning", len(days), len(groups))
    origin = {
        "remarks": summed(own.get("remarks", {}) for own in results),
        "symbols_not_found": sorted(
            set(conventions.symbols or ()) - {d.symbol.upper() for d in days}
        ),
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


@contextmanager
def by_symbol_day(
    ticks: "Ticks | Source", pool: Workers, progress: Progress | None
) -> Iterator[Ticks]:
    """For work that takes a day at a time: files go to a temporary store, not to memory."""
    if isinstance(ticks, Ticks):
        yield ticks
        return
    # Another machine could not see a temporary folder here.
    with TemporaryDirectory(prefix="hpfin-") if pool.is_local else nullcontext() as store:
        yield read_ticks(ticks, store=store, scheduler=pool.client, progress=progress)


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


def _split(conventions: Conventions, checkpoints: Checkpoints, given: Input) -> dict[str, Any]:
    files: list[dict[str, Any]] = []
    try:
        with naming(given.name):
            if checkpoints.folder:
                files = fingerprints(list(given.files))
            stats = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in given.files]
        # A frame has no cheap identity, so its work is never taken up again.
        key = digest(files or stats or os.urandom(16), given.wanted, conventions)
        found = checkpoints.once(key, partial(split, given, conventions))
    except DeviceError:
        raise
    except InputError as error:
        return {"failure": str(error), "files": files}
    return {**found, "key": key, "files": files}


def _clean(conventions: Conventions, checkpoints: Checkpoints, group: Group) -> Day:
    if conventions.options.timezone is None:
        check_clocks(group)
    work = partial(clean_day, group.pieces, conventions, checkpoints.fetch)
    return Day(
        group.symbol,
        group.day,
        **checkpoints.once(group.key, work),
        store=checkpoints,
        key=group.key,
    )


def _nothing_found(conventions: Conventions) -> str:
    symbols = f" of symbols={','.join(conventions.symbols)}" if conventions.symbols else ""
    return f"There is no trade or quote{symbols}{' on those dates' * conventions.selects_days}."


def _refuse_if_empty(check: Mapping[str, Any]) -> None:
    for kind in ("quotes", "trades"):
        removed = check[f"{kind}_removed"]
        if removed and not check["quotes"] + check["trades"]:
            raise InputError(
                f"Cleaning left no {kind} ({spell_counts(removed)}). The hours were "
                f"{' and '.join(check['hours'])}: check hours=, timezone= and the condition codes."
            )
