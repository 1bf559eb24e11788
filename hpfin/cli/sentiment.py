"""``hpfin sentiment train`` and ``hpfin sentiment score``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option, input_notes, recorded_options
from hpfin.cli.options import device_option, options_from, out_option, take_given
from hpfin.cli.study_options import number_or_word, several
from hpfin.cli.terminal import say, show_progress
from hpfin.cli.text_options import COUNTING, PRUNING, TEXT_READING, counter_settings

_MODEL: dict[str, dict[str, Any]] = {
    "classes": {"metavar": "A,B,...", "help": "Use only the rows with these labels."},
    "alpha": {"type": several, "metavar": "X,...", "help": "Penalties to try.  [default: auto]"},
    "l1_ratio": {"default": 1.0, "help": "The penalty's share of L1."},
    "adaptive/no_adaptive": {
        "default": True,
        "help": "Penalise terms less that tell classes apart.",
    },
    "threshold": {
        "type": number_or_word,
        "metavar": "P",
        "default": "auto",
        "help": "Of probability.",
    },
    "criterion": {"default": "accuracy", "help": "accuracy or f1, for the threshold."},
    "split": {
        "type": several,
        "metavar": "X,X,X",
        "default": "0.6,0.2,0.2",
        "help": "The parts' shares.",
    },
    "refit/no_refit": {"default": True, "help": "At the end, train on the validation part too."},
    "seed": {"default": 0, "help": "Of the split, and of the simulated sentences."},
}
_files = click.argument("sources", metavar="[FILE]...", nargs=-1)


@click.group()
def sentiment() -> None:
    """Train a classifier on labelled sentences, and score new ones."""


@sentiment.command()
@_files
@options_from(_MODEL | COUNTING | PRUNING | TEXT_READING)
@device_option
@config_option
@out_option
def train(sources: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Fit L1 logistic regression on the terms of the labelled sentences in FILE.

    FILE has lines of sentence@label, or is a table. Without it, simulated sentences are used.
    """
    from hpfin.cli.display import say_assessment, say_written
    from hpfin.io import runs
    from hpfin.io.model_files import FILE_NAME
    from hpfin.text import classifier
    from hpfin.text.sentences import plain_label

    reading = take_given(options, TEXT_READING)
    if reading and not sources:
        raise click.UsageError(f"--{min(reading)} needs a FILE to read.")
    counter = hpfin.text.TermCounter.financial(**classifier.COUNTING | counter_settings(options))
    options["alpha"] = "auto" if options["alpha"] in (None, ["auto"]) else options["alpha"]
    options["classes"] = options["classes"] and list(
        map(plain_label, options["classes"].split(","))
    )
    out = out or runs.default_folder("sentiment")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        table = (
            hpfin.text.read_sentences(list(sources), **reading)
            if sources
            else hpfin.text.simulate_sentences(seed=options["seed"])
        )
        progress("training", 0, 1)
        model = hpfin.text.SentimentClassifier(counter, **options).fit(
            table["text"], table["label"]
        )
        found = model.assessment_
        progress("writing", 0, 1)
        if not sources:
            found.summary["verdict"].append("The sentences are simulated.")
        model.save(folder / FILE_NAME)
        for name in ("metrics", "confusion", "penalties", "thresholds", "weights"):
            runs.write_csv(folder / f"{name}.csv", getattr(found, name))
        runs.write_csv(folder / "rows.csv", found.rows.join(table["text"]).rename_axis("row"))
        hpfin.report.write(folder / "report.html", found)
        record = _record(sources, reading)
        runs.write_summary(folder, "sentiment train", found.summary | record)

    _say_source(table, input_notes(record["inputs"]))
    say_assessment(found)
    say_written(out)


@sentiment.command()
@click.argument("run")
@click.argument("sources", metavar="FILE...", nargs=-1, required=True)
@options_from(TEXT_READING)
@device_option
@out_option
def score(
    run: str, sources: tuple[str, ...], device: str, out: Path | None, **options: Any
) -> None:
    """Classify the texts in FILE with the model that train wrote to the folder RUN.

    FILE has a text on each line, or is a table. Any labels in it are not used.
    """
    from hpfin.cli.display import say_frame, say_written
    from hpfin.io import runs

    model, reading = (
        hpfin.text.SentimentClassifier.load(run, device),
        take_given(options, TEXT_READING),
    )
    out = out or runs.default_folder("sentiment")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        rows = hpfin.text.read_sentences(
            list(sources), labelled=False, labels=model.classes_, **reading
        )
        progress("scoring", 0, 1)
        table = model.predict_frame(rows["text"])
        progress("writing", 0, 1)
        runs.write_csv(folder / "scores.csv", table.join(rows).rename_axis("row"))
        counts = table["predicted"].value_counts().reindex(model.classes_, fill_value=0)
        summary = {"documents": len(table), "predicted": counts.rename(index=str).to_dict()}
        runs.write_summary(folder, "sentiment score", summary | _record(sources, reading))

    _say_source(rows, [])
    say_frame(counts.rename_axis("predicted").reset_index(name="rows"))
    say_written(out)


def _say_source(rows: Any, notes: list[str]) -> None:
    for line in (*notes, *(f"Took {own}." for own in rows.attrs.get("columns", ()))):
        say(line)


def _record(sources: tuple[str, ...], reading: dict[str, Any]) -> dict[str, Any]:
    from hpfin.io.runs import fingerprints
    from hpfin.io.sources import list_files

    inputs = fingerprints([file for source in sources for file in list_files(source)])
    options = recorded_options(click.get_current_context())
    return {"reading": reading, "options": options, "inputs": inputs}
