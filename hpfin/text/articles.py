"""``read_articles``: news, each piece with one symbol and the time at which it could be read."""

from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError, flag
from hpfin.io import ProseOptions, ReadOptions, Source, Table, read_tables
from hpfin.io.choices import chosen_columns
from hpfin.io.dates import DAY, NO_DATE, Integers, spell
from hpfin.text.documents import TEXT, Batch, numbered
from hpfin.text.layouts import ARTICLE_NAMES, article_layout
from hpfin.text.sentences import describe_columns, plain_label, whole_text
from hpfin.text.stamps import read_times

_NO_STORY = ("", "0", "-", "none")


@dataclass(frozen=True, eq=False, repr=False)
class Articles:
    """In the order of their source."""

    wall: Integers
    """Times as written, in nanoseconds since 1970."""
    utc: Integers
    """``NO_DATE`` where no zone was given."""
    symbols: pd.Categorical
    texts: Batch
    check: dict[str, Any]
    exact_times: bool = False
    """Whether a time of day that many share is real, and no date's midnight in another zone."""

    def __len__(self) -> int:
        return len(self.wall)

    def __repr__(self) -> str:
        return f"Articles({describe_articles(self.check)[0]})"

    def to_frame(self) -> pd.DataFrame:
        """time, symbol and text. Times are in UTC if all have a zone, and else as written."""
        times = pd.DatetimeIndex(self.wall.view("datetime64[ns]"))
        if (self.utc != NO_DATE).all():
            times = pd.DatetimeIndex(self.utc.view("datetime64[ns]"), tz="UTC")
        return pd.DataFrame({"time": times, "symbol": self.symbols, "text": self.texts.to_pandas()})


def read_articles(
    source: Source,
    *,
    single_firm: bool = True,
    exact_times: bool = False,
    columns: Any = None,
    timezone: str | None = None,
    date_format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Articles:
    """From tables with a time or a date, a symbol, and a text or a headline or both.

    The parts of one ``story_id`` are joined, and take the time of the last. A text that is repeated
    for a symbol on one date counts once, when it first came. With ``single_firm``, a text that
    came for several symbols at one time is left out, as is a story on several. ``timezone`` is that
    of the times that have none; a header may give it too, as in "Time (UTC)". With
    ``exact_times``, a time of day that many articles share is not suspected to stand for a date.
    """
    chosen = chosen_columns(columns, (*ARTICLE_NAMES.roles, "symbol"), "text")
    options = ProseOptions(date_format, None, separator, encoding)
    zone = ReadOptions(timezone=timezone).zone()
    tables, _ = read_tables(source, partial(article_layout, chosen), options)
    texts = pa.chunked_array([own for table in tables for own in whole_text(table).chunks], TEXT)
    keys = pd.concat((_keys(table, zone) for table in tables), ignore_index=True)
    keys = keys.astype({"symbol": "category", "story": "category"})
    keys["moment"] = keys["utc"].where(keys["utc"] != NO_DATE, keys["wall"])
    keys["moment"] += (keys["wall"] % DAY == 0) * (DAY - 1)  # a date alone may mean its very end
    read, dropped = len(keys), {}

    def drop(why: str, rows: Any) -> None:
        nonlocal keys
        if count := int(rows.sum()):
            keys, dropped[why] = keys[~np.asarray(rows)], count

    drop("no text", pc.equal(texts, "").to_numpy())
    drop("no time or symbol", (keys["wall"] == NO_DATE) | (keys["symbol"] == ""))
    keys = keys.sort_values("moment", kind="stable")
    if flag("single_firm", single_firm):
        firms = keys.groupby("story", observed=True)["symbol"].transform("nunique")
        drop("in a story on several symbols", (firms > 1) & (keys["story"] != ""))
    texts, earlier_parts = _join_stories(keys, texts)
    drop("joined to a later part of their story", earlier_parts)
    keys = keys.assign(text=numbered(texts)[1][keys.index], day=keys["wall"] // DAY)
    repeated = keys.duplicated(["text", "symbol", "day"])
    if single_firm:
        firsts = keys.drop_duplicates(["text", "symbol", "moment"])
        shared = firsts.duplicated(["text", "moment"], keep=False).reindex(
            keys.index, fill_value=False
        )
        drop("tagged with several symbols", shared)
    drop("repeated on the same date", repeated[keys.index])
    if keys.empty:
        why = ", ".join(f"{count:,} ({cause})" for cause, count in dropped.items())
        raise InputError(f"{tables[0].name}: no article is left after dropping {why}.")

    keys = keys.sort_index()
    wall, symbols = (
        keys["wall"].to_numpy(),
        pd.Categorical(keys["symbol"]).remove_unused_categories(),
    )
    check = {
        "rows_read": read,
        "rows_dropped": dropped,
        "columns": list(dict.fromkeys(map(describe_columns, tables))),
        "articles": len(keys),
        "symbols": len(symbols.categories),
        "first_date": spell(pd.Timestamp(wall.min()).normalize()),
        "last_date": spell(pd.Timestamp(wall.max()).normalize()),
    }
    texts = texts.filter(np.bincount(keys.index, minlength=read) > 0) if dropped else texts
    return Articles(
        wall, keys["utc"].to_numpy(), symbols, texts, check, flag("exact_times", exact_times)
    )


def describe_articles(check: dict[str, Any]) -> list[str]:
    span = "{articles:,} articles on {symbols:,} symbols, {first_date} to {last_date}."
    lines = [span.format_map(check)]
    if dropped := ", ".join(f"{count:,} ({why})" for why, count in check["rows_dropped"].items()):
        lines.append(f"Read {check['rows_read']:,} rows; dropped {dropped}.")
    return [*lines, *(f"Took {own}." for own in check["columns"])]


def _keys(table: Table, zone: tzinfo | None) -> pd.DataFrame:
    wall, utc = read_times(table, zone)
    keys: dict[str, Any] = {"wall": wall, "utc": utc, "story": ""}
    for column in filter(None, map(table.column, ("symbol", "story"))):
        codes, values = table.texts(column)
        if column.role == "symbol":  # a cashtag is its ticker
            values = [value.removeprefix("$") for value in values]
        else:
            values = ["" if plain_label(value) in _NO_STORY else value for value in values]
        places, names = pd.Index(values).factorize()
        keys[column.role] = pd.Categorical.from_codes(places[codes], names)  # type: ignore[arg-type]
    return pd.DataFrame(keys)


def _join_stories(keys: pd.DataFrame, texts: Batch) -> tuple[Batch, Any]:
    """The texts, in which each story's last part has all; and which rows are earlier parts."""
    story = ["story", "symbol"]
    chained = keys[keys["story"] != ""]
    chained = chained[chained.duplicated(story, keep=False)]
    if chained.empty:
        return texts, np.zeros(len(keys), np.bool_)
    timed = chained[chained["wall"] % DAY != 0]
    if (
        timed.assign(zoned=timed["utc"] != NO_DATE)
        .groupby(story, observed=True)["zoned"]
        .nunique()
        .max()
        > 1
    ):
        raise InputError("Only some parts of a story have a zone. Give the others' timezone=.")
    parts = chained.assign(text=texts.take(chained.index.to_numpy()).to_pylist(), row=chained.index)
    whole = parts.groupby(story, observed=True).agg({"row": "last", "text": "\n".join})
    places = np.arange(len(texts))
    places[whole["row"]] = len(texts) + np.arange(len(whole))
    both = pa.chunked_array([*texts.chunks, pa.array(whole["text"].tolist(), TEXT)], TEXT)
    return both.take(places), keys.index.isin(chained.index.difference(pd.Index(whole["row"])))
