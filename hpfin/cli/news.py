"""``hpfin news``."""

from pathlib import Path
from typing import Any

import click

import hpfin
from hpfin.cli.config import config_option
from hpfin.cli.options import bars_options, device_option, options_from, out_option, take_given
from hpfin.cli.study_options import BACKTEST, several
from hpfin.cli.terminal import say, show_progress
from hpfin.cli.text_options import COUNTING, counter_settings

_LIST: dict[str, Any] = {"type": several, "metavar": "X,..."}
_MODEL: dict[str, dict[str, Any]] = {
    "train": {
        "metavar": "PERIOD",
        "help": "Such as 10y or 6m.  [default: 10y, or 40% of a short span]",
    },
    "validation": {"metavar": "PERIOD", "help": "To choose on.  [default: 5y, or 20%]"},
    "test": {"metavar": "PERIOD", "help": "Traded by each model.  [default: 1y, or 10%]"},
    "words": {**_LIST, "default": "25,50,100", "help": "On each side."},
    "kappa": {
        **_LIST,
        "default": "0.86,0.88,0.9,0.92,0.94",
        "help": "Least articles a word, or a quantile.",
    },
    "penalty": {**_LIST, "default": "10", "help": "Draws scores toward 0.5."},
    "screen_by": {"default": "articles", "help": "articles or occurrences."},
    "criterion": {"default": "spearman", "help": "spearman, sharpe or loss."},
    "dictionary": {"metavar": "FILE", "help": "A word list to trade beside it."},
    "hours": {"default": "09:30-16:00", "help": "The exchange's open and close."},
    "lead_minutes": {"default": 30.0, "help": "News this close before an open is not traded."},
}
_TRADING = {"top": BACKTEST["top"] | {"default": 50, "help": "Names on each side."}} | {
    name: BACKTEST[name]
    for name in ("weights", "cost_bps", "borrow_bps", "delisting_return", "factors")
}
_ARTICLES: dict[str, dict[str, Any]] = {
    "single_firm": {"type": bool, "help": "Leave out texts with several symbols.  [default: True]"},
    "exact_times": {"type": bool, "help": "Trust a time of day that many share.  [default: False]"},
    "article_columns": {"metavar": "ROLE=NAME,...", "help": "As --columns, for ARTICLES."},
    "article_timezone": {"help": "The zone of ARTICLES' times, if they have none."},
    "article_date_format": {"help": "As --date-format, for ARTICLES."},
    "article_separator": {"help": "As --separator, for ARTICLES."},
    "article_encoding": {"help": "As --encoding, for ARTICLES."},
}


@click.command()
@click.argument("articles", required=False)
@options_from(_MODEL | _TRADING | COUNTING | _ARTICLES)
@bars_options
@device_option
@config_option
@out_option
def news(articles: str | None, out: Path | None, **options: Any) -> None:
    """Learn from BARS which words in ARTICLES move prices, and trade them from the next open.

    ARTICLES is a table of time, symbol and text, or a folder or glob of them. With neither,
    simulated news and prices are used.
    """
    from hpfin.cli.display import say_news, say_written
    from hpfin.cli.inputs import GivenFiles
    from hpfin.io import runs
    from hpfin.io.model_files import FILE_NAME
    from hpfin.text.sestm import news_counter

    given, reading = GivenFiles.take(options), take_given(options, _ARTICLES)
    if bool(articles) != bool(given.sources) or (not articles and (reading or given.reading)):
        raise click.UsageError("Name both ARTICLES and BARS, or neither and no way to read them.")
    counter = news_counter(None, options["device"]).set_params(**counter_settings(options))
    out = out or runs.default_folder("news")
    with runs.run_folder(out) as folder, show_progress() as progress:
        progress("reading", 0, 1)
        if articles:
            source, bars = _read_articles(articles, reading), given.read("open,close")
        else:
            source, bars = hpfin.text.simulate_news(seed=given.seed)
        given.note_files(*filter(None, (articles, options["dictionary"])))
        options = given.with_tables(options) | {"timezone": given.reading.get("timezone")}
        found = hpfin.trade_news(source, bars, **options, counter=counter, progress=progress)
        progress("writing", 0, 1)
        runs.write_keyed(folder / "scores.parquet", found.scores)
        runs.write_table(folder / "articles.parquet", found.articles.reset_index())
        for name in ("folds", "words", "decay"):
            runs.write_csv(folder / f"{name}.csv", getattr(found, name))
        runs.write_csv(folder / "backtest.csv", found.backtest.to_frame())
        if found.baseline:
            runs.write_csv(folder / "baseline.csv", found.baseline.to_frame())
        found.model.save(folder / FILE_NAME)
        hpfin.report.write(folder / "report.html", found)
        runs.write_summary(folder, "news", found.summary | given.record())

    if not articles:
        say(f"No ARTICLES given: this is simulated news with a planted drift (seed {given.seed}).")
    say_news(found, given.notes)
    say_written(out)


def _read_articles(source: str, options: dict[str, Any]) -> Any:
    settings = {name.removeprefix("article_"): value for name, value in options.items()}
    try:
        return hpfin.text.read_articles(source, **settings)
    except hpfin.InputError as error:  # its advice must name the options that are for ARTICLES
        message = str(error)
        for name in (
            own.removeprefix("article_") for own in _ARTICLES if own.startswith("article_")
        ):
            message = message.replace(f" {name}=", f" article_{name}=")
        raise hpfin.InputError(message) from None
