"""``hpfin walkforward``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option
from hpfin.cli.options import bars_options, device_option, options_from, out_option, top_option
from hpfin.cli.study_options import COSTS, walk_forward_options
from hpfin.cli.terminal import show_progress


@click.command()
@walk_forward_options
@options_from(COSTS)
@bars_options
@device_option
@top_option
@config_option
@out_option
def walkforward(out: Path | None, top: int, **options: Any) -> None:
    """Score BARS in purged folds: log differences, PCA, and Lasso on the rank of returns.

    BARS is any number of files, folders or globs. Without it, a simulated market is used.
    """
    from hpfin.cli.display import say_walk_forward, say_written
    from hpfin.cli.inputs import GivenFiles
    from hpfin.io import runs
    from hpfin.io.model_files import FILE_NAME
    from hpfin.studies.decision import check_backtest, default_backtest

    given, out = GivenFiles.take(options), out or runs.default_folder("walkforward")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        bars = given.read(options["fields"] if options["grid"] else "close")
        options = given.with_tables(options)
        trading = check_backtest(bars, {name: options.pop(name) for name in COSTS})
        run = hpfin.walk_forward(bars, seed=given.seed, progress=progress, **options)
        progress("backtest", 0, 1)
        book = default_backtest(run, *trading)
        progress("writing", 0, 1)
        runs.write_keyed(folder / "scores.parquet", run.scores)
        runs.write_csv(folder / "folds.csv", run.folds)
        if run.model:
            run.model.save(folder / FILE_NAME)
        if book:
            runs.write_csv(folder / "backtest.csv", book.to_frame())
        hpfin.report.write(folder / "report.html", run, *[book] * bool(book))
        summary = run.summary | {"backtest": book and runs.without_data(book.summary)}
        runs.write_summary(folder, "walkforward", summary | given.record())

    given.say_data(run.summary)
    say_walk_forward(run, book, top)
    say_written(out)
