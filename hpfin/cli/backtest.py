"""``hpfin backtest``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option
from hpfin.cli.options import bars_options, device_option, out_option, whole_numbers
from hpfin.cli.study_options import backtest_options
from hpfin.cli.terminal import show_progress


@click.command()
@click.argument("scores", required=False)
@backtest_options
@click.option(
    "--horizons", type=whole_numbers, metavar="N,N,...", default="1,5,20", help="For the IC."
)
@bars_options
@device_option
@config_option
@out_option
def backtest(
    scores: str | None, horizons: list[int], device: str, out: Path | None, **options: Any
) -> None:
    """Trade SCORES on BARS, after delay and costs, and evaluate them.

    SCORES is a table of date, symbol and score, or the folder of a walk-forward, whose bars are
    then the default. With neither, a walk-forward on a simulated market is used.
    """
    from hpfin.cli.display import say_backtest, say_frame, say_written
    from hpfin.cli.inputs import GivenFiles, earlier_options
    from hpfin.io import runs

    run = earlier_options(scores)
    if scores and not (run or options["sources"]):
        raise click.UsageError("Name the BARS to trade on, after SCORES.")
    given, out = GivenFiles.take(options, run), out or runs.default_folder("backtest")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        bars = given.read("open" if options["trade_at"].lower() == "open" else "close")
        source = str(Path(scores, "scores.parquet")) if scores and run else scores
        options = given.with_tables(options | {"scores": source})
        if scores is None:
            options["scores"] = hpfin.walk_forward(bars, device=device)
        progress("backtest", 0, 1)
        book = hpfin.backtest(bars=bars, **options)
        progress("evaluation", 0, 1)
        found = hpfin.evaluate(options["scores"], bars, horizons, device=device)
        progress("writing", 0, 1)
        runs.write_csv(folder / "backtest.csv", book.to_frame())
        runs.write_keyed(folder / "weights.parquet", book.holdings())
        runs.write_csv(folder / "evaluation.csv", found.table)
        hpfin.report.write(folder / "report.html", book, found)
        others = {"staggered": book.staggered.summary, "evaluation": found.summary}
        summary = book.summary | {name: runs.without_data(own) for name, own in others.items()}
        summary |= {name: found.summary[name] for name in ("device", "hardware")}
        runs.write_summary(folder, "backtest", summary | given.record())

    given.say_data(summary)
    say_frame(found.table[["rank_ic", "rank_ic_t", "spread", "spread_t"]].reset_index())
    say_backtest(book)
    say_written(out)
