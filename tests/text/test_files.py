import pandas as pd
import pytest

from hpfin import InputError
from hpfin.text import dictionary_scores, read_articles, read_dictionary, read_sentences

ROWS = pd.DataFrame(
    {
        "text": [
            'Profit rose 5 %, to "EUR 1,2 mn"; a record',
            "Ask @user: Nestlé fell",
            "NA",
            "Sales, 2019, were up",
        ]
        * 2,
        "label": ["positive", "negative", "negative", "positive"] * 2,
    }
)
AT = "".join(f"{text}@{label}\r\n" for text, label in ROWS.to_numpy())
CSV = ROWS.to_csv(index=False)
SENTENCES = {
    "at.txt": AT.encode("latin-1"),
    "at with a title.txt": f"My sentences\n\nsentence@label\n{AT}\n\n".encode("utf-16"),
    "header.csv": CSV.encode("utf-8-sig"),
    "title.csv": f"Labelled sentences\n\n{CSV},\n".encode(),
    "twice.csv": (ROWS[:4].to_csv(index=False) * 2).encode(),
    "kaggle.csv": ROWS[["label", "text"]]
    .to_csv(index=False, header=False, lineterminator="\r")
    .encode("cp1252"),
    "indexed.csv": ROWS.to_csv(header=False).encode(),
    "german.csv": ROWS.to_csv(index=False, sep=";", header=["Satz", "Stimmung"]).encode(),
    "capitals.tsv": ROWS.assign(label=" " + ROWS["label"].str.title())
    .to_csv(sep="\t", header=["SENTENCE", "Sentiment"])
    .encode(),
    "table.parquet": ROWS.to_parquet(),
    "records.json": ROWS.to_json(orient="records", indent=2),
    "wrapped.json": f'{{"status": "ok", "rows": {ROWS.to_json(orient="records")}}}',
    "lines.jsonl": ROWS.to_json(orient="records", lines=True),
}


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", SENTENCES)
def test_sentences_as_people_save_them(tmp_path, name):
    path = written(tmp_path, name, SENTENCES[name])
    assert read_sentences(path).to_dict("list") == ROWS.to_dict("list")
    # Without labels to go by, these ones' titles and headers pass for texts.
    if name not in ("twice.csv", "german.csv", "at with a title.txt"):
        assert read_sentences(path, labelled=False).to_dict("list") == ROWS[["text"]].to_dict(
            "list"
        )


@pytest.mark.parametrize("name", ["lines.txt", "lines.csv"])
def test_plain_lines_keep_their_commas(tmp_path, name):
    lines = ["Profit rose, and sales fell", "Costs, though, were flat", "Up, up"]
    for header in ("", "Text\n"):
        path = written(tmp_path, name, header + "\n\n".join(lines))
        assert read_sentences(path, labelled=False)["text"].tolist() == lines


def test_labels_beside_texts_to_score_are_not_read_as_text(tmp_path):
    path = written(tmp_path, "bare.txt", "positive,Profit rose\nnegative,Sales fell\n")
    assert read_sentences(path, labelled=False)["text"].tolist() == ["Profit rose", "Sales fell"]


def test_long_texts_over_many_lines(tmp_path):
    rows = ROWS.assign(text=ROWS["text"] + "\nMore, in 2019, 3 times.\n" * 9_000 + "End")
    path = written(tmp_path, "long.csv", rows.to_csv(index=False))
    assert read_sentences(path).to_dict("list") == rows.to_dict("list")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "Up, with no quotes,positive\n", "line 10 has 3 cells"),
        (CSV + "No label\n", "line 10 has 1 cells"),
        (CSV + '"Never closed,positive\nNext,negative\n', "line 10"),
        (AT + "No label\n" + AT, "line 9 has no @"),
        ("text,one,two\nUp,a,b\nDown,a,b\n", "no label column"),
        ("text,label\n", "no text"),
    ],
)
def test_nothing_is_lost_silently(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_sentences(written(tmp_path, "bad.csv", content))


@pytest.mark.parametrize(
    "lines",
    [
        ["RT @user: profit fell", "RT @user: sales rose", "RT @user: flat"],
        ["Bought AAPL @ 150 and it collapsed"],
        ["Plain", *["Up via @Reuters"] * 9, "Plain"],
        ["News, good or bad, moves prices", "Profit rose, they say"],
        ["$AAPL,$MSFT rally", "$TSLA,$F fall"],
    ],
)
def test_lines_to_score_stay_whole(tmp_path, lines):
    path = written(tmp_path, "lines.txt", "\n".join(lines))
    assert read_sentences(path, labelled=False)["text"].tolist() == lines


def test_rows_to_score_keep_their_ids_and_places(tmp_path):
    path = written(
        tmp_path, "ids.csv", "id,url,Headline_Text\n07,http://a.b/c,Up\n08,,\n09,,Down\n"
    )
    found = read_sentences(path, labelled=False)
    assert found.to_dict("list") == {"text": ["Up", "", "Down"], "id": ["07", "08", "09"]}
    assert "text 'Headline_Text' (column 2)" in found.attrs["columns"][0]
    path = written(tmp_path, "index.csv", pd.DataFrame({"text": ["Up", "", "Far down"]}).to_csv())
    assert read_sentences(path, labelled=False)["text"].to_dict() == {0: "Up", 2: "Far down"}


def test_a_header_outranks_endings_that_look_like_labels(tmp_path):
    path = written(tmp_path, "via.csv", "label,text\n" + "1,Up via @Reuters\n0,Down via @WSJ\n" * 9)
    assert set(read_sentences(path)["label"]) == {"0", "1"}


def test_a_label_is_not_taken_for_a_header(tmp_path):
    path = written(tmp_path, "yes.csv", "Profit rose,y\nSales fell,n\n" * 3)
    assert read_sentences(path)["label"].tolist() == ["y", "n"] * 3


def test_spellings_of_labels(tmp_path):
    path = written(tmp_path, "labels.csv", "text,label\nA,1\nB,1.0\nC,-1.0\nD,N/A\nE,Good.\n")
    assert read_sentences(path)["label"].tolist() == ["1", "1", "-1", "", "good"]


def test_stray_quotes_between_tabs_are_text(tmp_path):
    texts = ['"We are up', "Flat", 'A new iPad 12"', "Down"] * 3
    path = written(tmp_path, "tweets.tsv", "label\ttext\n" + "".join(f"a\t{t}\n" for t in texts))
    assert read_sentences(path)["text"].tolist() == texts


def test_every_sheet_of_sentences_is_read(tmp_path):
    rows = ROWS.assign(text="Only words")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["Labelled in May", "By us"]}).to_excel(
            book, sheet_name="a", index=False
        )
        rows[:2].to_excel(book, sheet_name="b", index=False)
        rows[2:].to_excel(book, sheet_name="c", index=False)
    assert read_sentences(tmp_path / "book.xlsx").to_dict("list") == rows.to_dict("list")


def test_named_columns(tmp_path):
    path = written(tmp_path, "own.csv", "text,one,two\nUp,a,b\nDown,c,d\n")
    for columns in ("label=two", {"text": 0, "label": 2}):
        assert read_sentences(path, columns=columns)["label"].tolist() == ["b", "d"]


NEWS = pd.DataFrame(
    {
        "time": pd.to_datetime(["2020-01-13 08:00", "2020-01-13 17:30", "2020-01-14 10:15"]),
        "symbol": ["NA", "000001", "NA"],
        "text": ["Up, a lot", 'It "fell"\nfar', "Flat"],
    }
)
SPLIT = NEWS.assign(
    date=NEWS["time"].dt.strftime("%d/%m/%Y"), time=NEWS["time"].dt.strftime("%H:%M")
)
ARTICLES = {
    "plain.csv": NEWS.to_csv(index=False),
    "titled.csv": "News export\n\n"
    + NEWS.to_csv(index=False, sep=";", header=["Published", "Ticker", "Headline"]),
    "date and time.csv": SPLIT.to_csv(),
    "quoted.tsv": SPLIT.to_csv(sep="\t", quoting=1, index=False),
    "hhmm.csv": SPLIT.assign(time=[800, 1730, 1015]).to_csv(index=False),
    "shares of a day.csv": SPLIT.assign(time=[8 / 24, 17.5 / 24, 10.25 / 24]).to_csv(index=False),
    "cashtags.csv": NEWS.assign(symbol="$" + NEWS["symbol"]).to_csv(index=False),
    "indexed.parquet": NEWS.set_index("time").to_parquet(),
}


@pytest.mark.parametrize("name", ARTICLES)
def test_articles_as_people_save_them(tmp_path, name):
    found = read_articles(written(tmp_path, name, ARTICLES[name]))
    assert found.to_frame().to_dict("list") == NEWS.to_dict("list")


@pytest.mark.parametrize(
    ("header", "cell", "options"),
    [
        ("Time (GMT-5)", "2015-03-17 09:30", {}),
        ("time_utc", "2015-03-17 14:30", {}),
        ("Time (ET)", "2015-03-17 10:30", {}),
        ("Time (PT)", "2015-03-17 07:30", {"timezone": "America/Los_Angeles"}),
        ("Time (MDT)", "2015-03-17 08:30", {"timezone": "America/Denver"}),
        ("Time (Pacific)", "2015-03-17 07:30", {"timezone": "America/Los_Angeles"}),
        ("Time (America/New_York)", "2015-03-17 10:30", {}),
        ("time", "2015-03-17 07:30 US/Pacific", {"date_format": "%Y-%m-%d %H:%M %Z"}),
        ("time", "2015-03-17 10:30:00 EDT", {}),
        ("created_at", "Tue Mar 17 14:30:00 +0000 2015", {}),
        ("time", "17 Mar 15:30 +0100 2015", {"date_format": "%d %b %H:%M %z %Y"}),
    ],
)
def test_zones(header, cell, options):
    frame = pd.DataFrame({header: [cell], "symbol": "A", "text": "Up"})
    found = read_articles(frame, columns={"time": header}, **options)
    assert found.to_frame().at[0, "time"] == pd.Timestamp("2015-03-17 14:30Z")
    if "timezone" in options:
        with pytest.raises(InputError, match="speaks of a time zone"):
            read_articles(frame)


def test_of_a_time_and_a_date_the_later_counts():
    frame = pd.DataFrame(
        {"created_at": ["2020-03-03 07:00", "2020-03-05 07:00", None], "symbol": "A"}
    )
    frame = frame.assign(published_date=["2020-03-04", "2020-03-05", "2020-03-06"], text="Up")
    assert read_articles(frame).to_frame()["time"].dt.strftime("%d %H").tolist() == [
        "04 00",
        "05 07",
        "06 00",
    ]


def test_a_zone_is_kept_beside_times_that_have_none():
    frame = pd.DataFrame({"time": ["2015-03-17T03:00Z", "2015-03-18"], "symbol": "A", "text": "Up"})
    assert read_articles(frame).utc[0] == pd.Timestamp("2015-03-17 03:00").value


def test_stories_with_a_date_alone_several_firms_or_no_real_id():
    rows = [
        ("2020-01-13", "A", "late", "Some time"),
        ("2020-01-13 08:00", "A", "late", "Early"),
        ("2020-01-14 10:00", "A", "both", "Merger"),
        ("2020-01-14 10:00", "B", "both", "Merger"),
        ("2020-01-14 10:05", "A", "both", "Update"),
        ("2020-02-14 10:00", "A", "N/A", "One"),
        ("2020-05-14 10:00", "A", "N/A", "Other"),
    ]
    found = read_articles(pd.DataFrame(rows, columns=["time", "symbol", "story_id", "text"]))
    assert found.texts.to_pylist() == ["Early\nSome time", "One", "Other"]
    assert found.to_frame().at[0, "time"] == pd.Timestamp("2020-01-13")


def test_stories_repeats_and_several_firms():
    rows = [
        ("2020-01-13 11:00", "A", "s1", "Later", "part"),
        ("2020-01-13 08:00", "A", "s1", "First", None),
        ("2020-01-13 13:00", "A", None, "Again", None),
        ("2020-01-13 12:00", "A", None, "Again", None),
        ("2020-01-14 12:00", "A", None, "Again", None),
        ("2020-01-13 14:00", "A", "s2", "Merger", None),
        ("2020-01-13 14:00", "B", "s2", "Merger", None),
        (None, "A", None, "No time", None),
        ("2020-01-13 15:00", "A", None, None, " "),
    ]
    frame = pd.DataFrame(rows, columns=["timestamp_utc", "ticker", "story_id", "title", "body"])
    found = read_articles(frame)
    assert found.texts.to_pylist() == ["First\nLater\npart", "Again", "Again"]
    assert found.to_frame()["time"].dt.strftime("%d %H %Z").tolist() == [
        "13 11 UTC",
        "13 12 UTC",
        "14 12 UTC",
    ]
    assert sum(found.check["rows_dropped"].values()) == 6
    assert len(read_articles(frame, single_firm=False)) == 5


def test_dictionaries(tmp_path):
    master = "Word,N,Negative,Positive\nNULL,5,2009,0\nTRUE,1,0,2011\nGONE,1,-2020,0\nA,9,0,0\n"
    sources = [written(tmp_path, "a.csv", master), {"Null": -1, "true": 1}]
    sources.append(
        written(tmp_path, "b.csv", "word;sentiment\nnull;Negative\ntrue;positive\ngone;neutral\n")
    )
    for source in sources:
        assert read_dictionary(source).to_dict() == {"null": -1, "true": 1}
        scores = dictionary_scores(["True, true, null", "gone", None, "<b>NULL</b>"], source)
        assert scores.tolist() == [3 / 5, 0.5, 0.5, 1 / 3]
    phrases = {"positive": ["up"], "negative": ["write-down", "profit warning"]}
    assert dictionary_scores(["A write-down", "Profit up"], phrases).tolist() == [1 / 3, 2 / 3]
    faults = {
        "good\nbad\n": "needs a column Word",
        "word,label\ngood,1\nbad,0\n": "no negative word",
        "word,label\ngood,positive\nbad,bearish\n": "line 3.*'bearish'",
    }
    for content, message in faults.items():
        with pytest.raises(InputError, match=message):
            read_dictionary(written(tmp_path, "c.csv", content))


def test_the_published_files(shared):
    folder = shared / "data/text"
    original = read_sentences(folder / "FinancialPhraseBank-v1.0/Sentences_50Agree.txt")
    assert original["label"].value_counts().tolist() == [2879, 1363, 604]
    assert read_sentences(folder / "all-data.csv")["label"].equals(original["label"])
    tones = read_dictionary(folder / "loughran-mcdonald-master.csv.gz")
    assert tones.value_counts().to_dict() == {-1: 2355, 1: 354}
