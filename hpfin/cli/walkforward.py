"""``hpfin walkforward``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.options import device_option, reading_options, take_reading_options, whole_numbers
from hpfin.cli.terminal import say, show_progress


@click.command()
@click.argument("sources", metavar="[BARS]...", nargs=-1)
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
@reading_options
@device_option
@click.option("--seed", default=0, help="Of the simulated market.")
@click.option("--top", default=10, type=click.IntRange(0), help="Names to print.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="A new folder.  [default: under runs/]"
)
def walkforward(
    sources: tuple[str, ...], out: Path | None, seed: int, top: int, **options: Any
) -> None:
    """Score BARS in purged folds: log differences, PCA, and Lasso on the rank of returns.

    BARS is any number of files, folders or globs. Without it, a simulated market is used.
    """
    from hpfin.bars import restrict
    from hpfin.cli.display import say_walk_forward
    from hpfin.io import runs
    from hpfin.io.sources import list_files

    reading, out = take_reading_options(options), out or runs.default_folder("walkforward")
    files = [file for source in sources for file in list_files(source)]
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        if sources:
            source = sources[0] if len(sources) == 1 else sources
            bars = hpfin.read_bars(source, fields=options["fields"], **reading)
        elif extra := reading.keys() - {"universe", "min_price", "min_dollar_volume"}:
            raise click.UsageError(f"--{min(extra).replace('_', '-')} needs BARS to read.")
        else:
            bars = restrict(hpfin.simulate_market(seed=seed), **reading)
        run = hpfin.walk_forward(bars, progress=progress, **options)

        progress("writing", 0, 1)
        if Path(reading.get("universe", "")).is_file():
            files.append(Path(reading["universe"]))
        runs.write_scores(folder / "scores.parquet", run.scores)
        run.folds.to_csv(folder / "folds.csv")
        inputs = {"reading": reading, "inputs": runs.fingerprints(files)}
        runs.write_summary(folder, "walkforward", run.summary | inputs)

    if not sources:
        say(f"No BARS given: this is a simulated market with a weak planted signal (seed {seed}).")
    say_walk_forward(run, top)
    say(f"Wrote scores.parquet, folds.csv and summary.json to {out}")
