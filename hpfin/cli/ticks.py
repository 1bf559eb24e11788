"""``hpfin ticks``."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option, input_notes, recorded_options
from hpfin.cli.options import device_option, options_from, out_option, take_given, worker_options
from hpfin.cli.terminal import plain, say, show_progress
from hpfin.cli.tick_options import EXPORT, LABELS, STUDY, TICK_READING

INCOMPLETE = 3
"""The exit status of a run that has results, but could not read some file."""


@click.command()
@click.argument("sources", metavar="[DATA]...", nargs=-1)
@options_from(LABELS | STUDY)
@click.option("--features-only", is_flag=True, help="Write features and labels, and fit nothing.")
@options_from(EXPORT | TICK_READING)
@click.option("--seed", default=0, help="Of the simulated market, and of random models.")
@worker_options
@device_option
@config_option
@out_option
def ticks(out: Path | None, sources: tuple[str, ...], features_only: bool, **options: Any) -> None:
    """Predict the quote's next move, and the volume until it, from the trades and quotes in DATA.

    DATA is any number of files, folders or globs. Without it, a simulated market is used. An
    interrupted run goes on where it stopped when the command is repeated.
    """
    from hpfin.cli.display import say_lines, say_study, say_written
    from hpfin.device import choose_device
    from hpfin.io import runs
    from hpfin.io.checkpoints import work_folder
    from hpfin.parallel import open_workers
    from hpfin.ticks import comparison, export

    reading, seed = take_given(options, TICK_READING), options.pop("seed")
    files = [*sources, *reading.get("quotes", ()), *reading.get("trades", ())]
    if reading and not files:
        raise click.UsageError(f"--{min(reading).replace('_', '-')} needs DATA to read.")
    if unused := take_given(options, STUDY if features_only else EXPORT):
        mode = "has no use with" if features_only else "needs"
        raise click.UsageError(f"--{min(unused).replace('_', '-')} {mode} --features-only.")
    cluster = options.pop("workers"), options.pop("scheduler"), options["device"]
    options = take_given(options, list(options))
    if features_only:
        options = export.check_settings(options)
    else:
        comparison.check_settings(options)
    if cluster[1] is None:
        choose_device(options["device"])

    out, identity = (
        out or runs.default_folder("ticks"),
        [sorted(map(os.path.abspath, files)), reading],
    )
    # The checkpoints must last until the run's folder is in place.
    with (
        work_folder(out.resolve().parent, "ticks", identity if files else str(out)) as work,
        runs.run_folder(out) as folder,
        open_workers(*cluster) as pool,
        show_progress() as progress,
    ):
        shared: dict[str, Any] = {"scheduler": pool.client, "progress": progress}
        data = (
            hpfin.ticks.simulate_ticks(seed=seed)
            if not files
            else hpfin.ticks.read_ticks(
                list(sources), **reading, skip_bad_files=True, store=work, **shared
            )
        )
        if features_only:
            summary = _export(data, folder, work, options, shared)
        else:
            found = hpfin.ticks.study(data, **options, seed=seed, **shared)
            summary = _write_study(found, folder, progress)
        inputs = summary["data"].pop("inputs")
        given = {"reading": reading, "options": recorded_options(click.get_current_context())}
        runs.write_summary(folder, "ticks", summary | given | {"inputs": inputs})

    if not files:
        say(f"No DATA given: this is a simulated market with a planted signal (seed {seed}).")
    say_lines([*input_notes(inputs), *hpfin.ticks.describe_check(data.check), *_resumed(summary)])
    if features_only:
        say_lines(["{rows:,} rows in {files:,} file(s).".format_map(summary), *summary["notes"]])
    else:
        say_study(found)
    say_written(out)
    for failure in data.check["failures"]:
        click.echo(f"Error: {plain(failure)}", err=True)
    if data.check["failures"]:
        raise click.exceptions.Exit(INCOMPLETE)


def _write_study(
    found: Any, folder: Path, progress: Callable[[str, int, int], None]
) -> dict[str, Any]:
    from hpfin.io import runs

    progress("writing", 0, 1)
    for name in ("scores", "by_symbol", "by_day", "profit", "importance", "folds"):
        runs.write_csv(folder / f"{name}.csv", getattr(found, name))
    hpfin.report.write(folder / "report.html", found)
    return dict(found.summary)


def _export(
    data: Any, folder: Path, work: Path, options: dict[str, Any], shared: dict[str, Any]
) -> dict[str, Any]:
    """The files are made among the checkpoints, and linked once all are there."""
    from hpfin.io import runs
    from hpfin.io.checkpoints import digest

    draft = work / digest(options, [day.key for day in data.symbol_days])
    written = hpfin.ticks.write_features(data, draft, **options, **shared)
    runs.write_csv(folder / "files.csv", written.drop(columns="resumed"))
    for name in written["file"]:
        (target := folder / "features" / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            target.hardlink_to(draft / name)
        except OSError:  # a file system without links
            shutil.copyfile(draft / name, target)
    return {
        "rows": int(written["rows"].sum()),
        "files": len(written),
        "files_resumed": int(written["resumed"].sum()),
        "notes": hpfin.ticks.check_notes(data.check),
        "settings": options,
        "data": dict(data.check),
    }


def _resumed(summary: dict[str, Any]) -> list[str]:
    counts = {
        "symbol-days read": summary["data"]["days_resumed"],
        "folds": summary.get("folds_resumed"),
        "files of features": summary.get("files_resumed"),
    }
    found = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    return [f"Taken up from an earlier run: {found}."] * bool(found)
