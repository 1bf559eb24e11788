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
}


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", SENTENCES)
def test_sentences_as_people_save_them(tmp_path, name):
    path = written(tmp_path, name, SENTENCES[name])
    assert read_sentences(path).to_dict("list") == ROWS.to_dict("list")
    if name != "twice.csv":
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
    "cashtags.csv": NEWS.assign(symbol="$" + NEWS["symbol"]).to_csv(index=False),
    "indexed.parquet": NEWS.set_index("time").to_parquet(),
}


@pytest.mark.parametrize("name", ARTICLES)
def test_articles_as_people_save_them(tmp_path, name):
    found = read_articles(written(tmp_path, name, ARTICLES[name]))
    assert found.to_frame().to_dict("list") == NEWS.to_dict("list")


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
    with pytest.raises(InputError, match="needs a column Word"):
        read_dictionary(written(tmp_path, "c.csv", "good\nbad\n"))


def test_the_published_files(shared):
    folder = shared / "data/text"
    original = read_sentences(folder / "FinancialPhraseBank-v1.0/Sentences_50Agree.txt")
    assert original["label"].value_counts().tolist() == [2879, 1363, 604]
    assert read_sentences(folder / "all-data.csv")["label"].equals(original["label"])
    tones = read_dictionary(folder / "loughran-mcdonald-master.csv.gz")
    assert tones.value_counts().to_dict() == {-1: 2355, 1: 354}
