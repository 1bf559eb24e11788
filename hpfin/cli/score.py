"""``hpfin score``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.options import bars_options, device_option, options_from, out_option, top_option
from hpfin.cli.study_options import TABLES
from hpfin.cli.terminal import show_progress


@click.command()
@click.argument("run")
@click.option("--refit", is_flag=True, help="First train on every label now known.")
@options_from(TABLES | {"label": {"metavar": "FILE", "help": "Labels of your own, to refit on."}})
@bars_options
@device_option
@top_option
@out_option
def score(run: str, refit: bool, device: str, top: int, out: Path | None, **options: Any) -> None:
    """Rank the newest date of BARS with the latest model of the walk-forward in folder RUN.

    Files and reading options that are not given are the run's own, but for --end.
    """
    from hpfin.cli.display import say_lines, say_top, say_written
    from hpfin.cli.inputs import GivenFiles, earlier_options
    from hpfin.io import runs
    from hpfin.io.model_files import FILE_NAME

    model, earlier = hpfin.Model.load(run), earlier_options(run)
    if not (earlier or options["sources"]):
        raise click.UsageError("Name the BARS to rank, after RUN.")
    given = GivenFiles.take(options, earlier and earlier | {"end": None})
    tables = {name: options[name] or (earlier or {}).get(name) for name in TABLES}
    if not refit or model.settings["label"] != "own":
        tables["label"] = options["label"]
    # So that this folder too can be given as RUN.
    used = {"sources": given.sources, "seed": given.seed, **given.reading, **tables}
    click.get_current_context().params |= used
    out = out or runs.default_folder("score")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        bars = given.read(",".join(model.settings["fields"]) if model.settings["grid"] else "close")
        progress("refitting" if refit else "scoring", 0, 1)
        ranks = hpfin.score(model, bars, refit=refit, device=device, **given.with_tables(tables))
        runs.write_csv(folder / "ranks.csv", ranks.table.assign(date=ranks.date))
        if refit:
            ranks.model.save(folder / FILE_NAME)
        runs.write_summary(folder, "score", ranks.summary | given.record())

    given.say_data(ranks.summary)
    say_lines(ranks.summary["notes"])
    say_top(ranks.scores, ranks.summary["date"], top)
    say_written(out)
