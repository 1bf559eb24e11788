"""``hpfin sweep``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option
from hpfin.cli.options import bars_options, device_option, out_option, worker_options
from hpfin.cli.study_options import sweep_options
from hpfin.cli.terminal import show_progress

_MOST_SHOWN = 30
_SHOWN = ["rank_ic", "rank_ic_t", "spread", "spread_t", "annual_return", "sharpe"]


@click.command()
@sweep_options
@bars_options
@worker_options
@device_option
@config_option
@out_option
def sweep(out: Path | None, **options: Any) -> None:
    """Walk forward and backtest every combination of --horizon, --components, --model and --alpha.

    BARS is any number of files, folders or globs. Without it, a simulated market is used.
    """
    from hpfin.cli.display import say_frame, say_lines, say_written
    from hpfin.cli.inputs import GivenFiles
    from hpfin.io import runs
    from hpfin.portfolio.wording import describe_rules
    from hpfin.studies.sweeps import SWEPT

    given, out = GivenFiles.take(options), out or runs.default_folder("sweep")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        fields = options["fields"] if options["grid"] else "close"
        bars = given.read(fields and fields + ",open" * (options["trade_at"].lower() == "open"))
        found = hpfin.sweep(bars, seed=given.seed, progress=progress, **given.with_tables(options))
        progress("writing", 0, 1)
        runs.write_csv(folder / "sweep.csv", found.table)
        runs.write_matrix(folder / "returns.parquet", found.returns.rename(columns=str))
        hpfin.report.write(folder / "report.html", found)
        runs.write_summary(folder, "sweep", found.summary | given.record())

    given.say_data(found.summary)
    table, lines = found.table[[*SWEPT, *_SHOWN]], [found.summary["verdict"]]
    if len(table) > _MOST_SHOWN:
        table = table.sort_values("sharpe", ascending=False).head(_MOST_SHOWN)
        lines.insert(0, f"Those are the best {_MOST_SHOWN}.")
    say_frame(table)
    if found.best:
        lines.append(describe_rules(found.best.summary["settings"]))
    say_lines(lines + found.summary["notes"])
    say_written(out)
