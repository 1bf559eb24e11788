"""``write_features``: features and labels as Parquet, a file for each symbol and day."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hpfin.device import choose_device
from hpfin.errors import InputError
from hpfin.io import Source
from hpfin.io.checkpoints import digest, whole_file
from hpfin.io.faults import naming
from hpfin.io.runs import FORMAT_VERSION
from hpfin.parallel import Scheduler, open_workers
from hpfin.ticks.collection import Ticks
from hpfin.ticks.days import Day
from hpfin.ticks.hours import to_date
from hpfin.ticks.labels import HORIZONS, forward_returns, momentum, parse_horizons
from hpfin.ticks.predictors import FLOW_WINDOWS, Predictors
from hpfin.ticks.reading import Progress, by_symbol_day
from hpfin.ticks.settings import BySymbol, Duration, Move, nanoseconds, spell_time, with_defaults
from hpfin_kernels.threads import thread_map

_CELLS_A_GROUP, _ROWS_TURNED = 1 << 24, 256


@dataclass(frozen=True)
class _Job:
    folder: Path
    predictors: Predictors
    labelling: dict[str, Any]
    horizons: list[str]
    device: str

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "_Job":
        tick, latency = given["tick"], spell_time(nanoseconds("latency", given["latency"]))
        move = Move.of(given["k"], given["rule"], tick)
        windows, shares = given["flow_windows"], given["shares_outstanding"]
        return cls(
            Path(given["folder"]).expanduser().absolute(),
            Predictors.of(given["sets"], given["lags"], windows, tick, shares),
            {
                "k": move.k,
                "tick": move.ticks.as_argument(),
                "rule": "mid" if move.by_mid else "both",
                "latency": latency,
            },
            list(parse_horizons(given["horizons"])),
            given["device"],
        )

    def path(self, day: Day) -> Path:
        # Readers of datasets pass over names that start with these, and ".." is no name at all.
        name = re.sub(r"^[._]", lambda mark: f"%{ord(mark[0]):X}", quote(day.symbol, safe=""))
        return self.folder / name / f"{to_date(day.day)}.parquet"

    def key(self, day: Day) -> str:
        return digest(day.key, self.predictors, self.labelling, self.horizons)


def write_features(
    ticks: "Ticks | Source",
    folder: "str | os.PathLike[str]",
    k: float = 1,
    tick: BySymbol = None,
    *,
    rule: str | None = None,
    latency: Duration = 0,
    horizons: str | Iterable[str] = HORIZONS,
    lags: int = 50,
    sets: str | Iterable[str] = "all",
    flow_windows: int | Iterable[int] = FLOW_WINDOWS,
    shares_outstanding: BySymbol = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Write ``folder/SYMBOL/DATE.parquet``, and give each one's ``file``, ``rows`` and ``resumed``.

    The columns are ``symbol`` and ``time``; those of ``momentum`` and ``forward_returns``, each
    with the prefix ``label_``; and those of ``features``, in float32. Each file appears whole. One
    that is there already is kept if it came from the same input and settings, and else refused.
    """
    job = _Job.of(locals())
    rows = list[dict[str, Any]]()
    with (
        open_workers(workers, scheduler, device) as pool,
        by_symbol_day(ticks, pool, progress) as read,
    ):
        days = read.symbol_days
        with naming(str(folder)):
            job.folder.mkdir(parents=True, exist_ok=True)
        pool.check_shared([job.folder, *filter(None, [days[0].store.folder])])
        # Encoding Parquet takes most of the time, and one core for a file.
        for row in pool.map(partial(_write_day, job), days, threads=device in ("auto", "cpu")):
            rows.append(row)
            if progress:
                progress("features", len(rows), len(days))
    return pd.DataFrame(rows).set_index(["symbol", "date"])


def check_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """All that shapes the files, with its defaults. Bad ones are refused before data is read."""
    _Job.of(settings := with_defaults(write_features, given) | {"folder": ""})
    others = ("ticks", "folder", "workers", "scheduler", "progress")
    return {name: value for name, value in settings.items() if name not in others}


def _write_day(job: _Job, day: Day) -> dict[str, Any]:
    path = job.path(day)
    if not (resumed := path.exists()):
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as file:
            _write_rows(job, day, file)
    with naming(str(path)):
        found = pq.read_metadata(path)
        if (found.metadata or {}).get(b"digest") != job.key(day).encode():
            raise InputError(
                "it has other contents, and is never overwritten. Choose a new folder."
            )
    about = {
        "file": path.relative_to(job.folder).as_posix(),
        "rows": found.num_rows,
        "resumed": resumed,
    }
    return {"symbol": day.symbol, "date": pd.Timestamp(to_date(day.day)), **about}


def _write_rows(job: _Job, day: Day, file: Any) -> None:
    alone, wanted = Ticks([day]), job.predictors
    moves = momentum(alone, **job.labelling, device=job.device)
    returns = forward_returns(
        alone, job.horizons, latency=job.labelling["latency"], device=job.device
    )
    times = moves.index.get_level_values("time").to_numpy()
    labels = {f"label_{name}": own.to_numpy() for name, own in (*moves.items(), *returns.items())}
    fields = {"symbol": pa.string(), "time": pa.timestamp("ns")}
    fields |= {name: pa.from_numpy_dtype(own.dtype) for name, own in labels.items()}
    about = {"format_version": str(FORMAT_VERSION), "digest": job.key(day)}
    about["labels"] = json.dumps(job.labelling)
    schema = pa.schema(fields | dict.fromkeys(wanted.columns, pa.float32()), about)
    device = choose_device("cpu" if job.device == "auto" else job.device)
    step = max(_ROWS_TURNED, _CELLS_A_GROUP // len(wanted.columns))
    plain = {"use_dictionary": ["symbol"], "write_statistics": ["time"], "compression": "snappy"}
    with pq.ParquetWriter(file, schema, **plain) as out:
        for stretch in day.load():
            if not len(every := stretch.origins(wanted.history)):
                continue
            with device.active():
                writer = wanted.writer(device, day.symbol, stretch.on(device))
            for origins in np.split(every, range(step, len(every), step)):
                with device.active():
                    columns = _by_column(device.get(writer.rows(device.put(origins))))
                first = int(times.view(np.int64).searchsorted(stretch.quotes.time[origins[0]]))
                own = [x[first : first + len(origins)] for x in (times, *labels.values())]
                known = [pa.array(x, from_pandas=True) for x in own]
                out.write_table(
                    pa.table([pa.repeat(day.symbol, len(origins)), *known, *columns], schema=schema)
                )


def _by_column(values: np.ndarray) -> np.ndarray:
    """The transpose, in pieces that stay in the cache."""
    out = np.empty(values.shape[::-1], values.dtype)

    def turn(first: int) -> None:
        out[:, first : first + _ROWS_TURNED] = values[first : first + _ROWS_TURNED].T

    list(thread_map(turn, range(0, len(values), _ROWS_TURNED)))
    return out
