"""``hpfin walkforward``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.options import (
    bars_options,
    device_option,
    out_option,
    take_reading_options,
    whole_numbers,
)
from hpfin.cli.terminal import say, show_progress


@click.command()
@click.option("--horizon", default=20, help="Dates over which the label's return runs.")
@click.option("--components", default=50, help="Principal components to keep.")
@click.option("--model", default="lasso", help="lasso, ridge, elastic_net or ols.")
@click.option("--alpha", default=1e-3, help="The penalty, as in scikit-learn.")
@click.option("--l1-ratio", default=0.5, help="The elastic net's share of L1.")
@click.option("--min-train", default=250, help="Dates before the first scored one.")
@click.option("--step", default=370, help="Dates that each fold scores.")
@click.option("--window", type=int, help="Train on this many dates at most.  [default: all]")
@click.option("--purge", type=int, help="Dates left out before each test.  [default: horizon]")
@click.option("--fields", metavar="F,F,...", help="Of open, close, high, low.  [default: all]")
@click.option("--lags", type=whole_numbers, metavar="N,N,...", default="1-5,10,15,20,25")
@click.option("--shifts", type=whole_numbers, metavar="N,N,...", default="0-5,10,15,20,25")
@click.option("--standardize", is_flag=True, help="Scale columns by their training deviation.")
@bars_options
@device_option
@click.option("--top", default=10, type=click.IntRange(0), help="Names to print.")
@out_option
def walkforward(
    sources: tuple[str, ...], out: Path | None, seed: int, top: int, **options: Any
) -> None:
    """Score BARS in purged folds: log differences, PCA, and Lasso on the rank of returns.

    BARS is any number of files, folders or globs. Without it, a simulated market is used.
    """
    from hpfin.cli.display import say_walk_forward
    from hpfin.cli.inputs import BarsInput
    from hpfin.io import runs

    given = BarsInput(sources, take_reading_options(options), seed)
    out = out or runs.default_folder("walkforward")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        run = hpfin.walk_forward(given.read(options["fields"]), progress=progress, **options)
        progress("writing", 0, 1)
        runs.write_scores(folder / "scores.parquet", run.scores)
        runs.write_csv(folder / "folds.csv", run.folds)
        runs.write_summary(folder, "walkforward", run.summary | given.record())

    given.say_data(run.summary)
    say_walk_forward(run, top)
    say(f"Wrote scores.parquet, folds.csv and summary.json to {out}")
