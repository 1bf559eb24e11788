"""``hpfin cluster``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option
from hpfin.cli.options import bars_options, device_option, out_option
from hpfin.cli.terminal import say, say_table, show_progress

_MOST_GROUPS_SHOWN, _MOST_NAMES_SHOWN = 30, 10


@click.command()
@click.option("--groups", type=int, help="How many.  [default: the root of the symbols' number]")
@click.option("--method", default="average", help="single, complete, average, ward or divisive.")
@click.option("--metric", default="euclidean", help="euclidean, manhattan, cosine or correlation.")
@click.option("--min-periods", type=int, help="Returns that a pair needs in common.  [default: 60]")
@bars_options
@device_option
@config_option
@out_option
def cluster(out: Path | None, **options: Any) -> None:
    """Group the symbols in BARS by their daily log returns.

    BARS is any number of files, folders or globs. Without it, a simulated market is used.
    """
    from hpfin.cli.display import say_written
    from hpfin.cli.inputs import GivenFiles
    from hpfin.cluster import cluster_symbols
    from hpfin.io import runs
    from hpfin.plots import svg

    given = GivenFiles.take(options)
    out = out or runs.default_folder("cluster")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        bars = given.read("close")
        progress("clustering", 0, 1)
        found = cluster_symbols(bars, **options)
        progress("writing", 0, 1)
        runs.write_csv(folder / "groups.csv", found.groups.to_frame())
        runs.write_csv(folder / "tree.csv", found.merges)
        runs.write_matrix(folder / "distances.parquet", found.distances)
        (folder / "dendrogram.svg").write_text(svg(found.plot()), "utf-8")
        hpfin.report.write(folder / "report.html", found)
        runs.write_summary(folder, "cluster", found.summary | given.record())

    given.say_data(found.summary)
    members = sorted(found.groups.groupby(found.groups).groups.items(), key=lambda g: -len(g[1]))
    rows = [
        [
            str(group),
            f"{len(names):,}",
            ", ".join(names[:_MOST_NAMES_SHOWN]) + ", ..." * (len(names) > _MOST_NAMES_SHOWN),
        ]
        for group, names in members[:_MOST_GROUPS_SHOWN]
    ]
    say_table(["group", "size", "symbols"], rows, left=3)
    if len(members) > len(rows):
        say(f"... and {len(members) - len(rows):,} more groups")
    say()
    for note in found.summary["notes"]:
        say(note)
    say_written(out)
