import re
from html.parser import HTMLParser

import pytest
from sklearn.neighbors import KNeighborsRegressor

import hpfin
from hpfin.cluster import cluster_symbols
from tests import panels
from tests.panels import SMALL

ODD = ["<script>alert(1)</script>", "=1+1", "$x^2$ & {{ 7*7 }}"]
FRAME = panels.complete(9).replace({"symbol": dict(zip(["S00", "S01", "S02"], ODD, strict=True))})


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts += [data.strip()] * bool(data.strip())


def test_it_opens_with_the_verdict_and_needs_no_network():
    run = hpfin.walk_forward(FRAME, **SMALL)
    book = hpfin.backtest(run, FRAME, rebalance=4)
    page = Page(hpfin.report.html(run, book))
    opening = page.texts[page.texts.index(run.summary["verdict"]) :][:4]
    assert page.texts.index(opening[0]) == 3  # after the title, the style and the heading
    assert opening[2] == book.staggered.summary["verdict"]
    assert "by start day" in opening[3]
    titles = ["Folds", "Scree plot", "Path of the coefficients", "What carries weight"]
    titles += ["Cumulative IC", "Quantile returns", "Equity", "Top on 2020-06-16", "Data check"]
    assert [text for text in page.texts if text in titles] == titles
    assert page.tags.count("svg") == 8
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_users_text_stays_text():
    features = panels.keyed(FRAME, 3).set_axis(ODD, axis=1)
    run = hpfin.walk_forward(FRAME, features=features, grid=False, **SMALL | {"components": None})
    for result in (run, cluster_symbols(FRAME)):
        page = Page(hpfin.report.html(result))
        assert "script" not in page.tags
        assert all(any(name in text for text in page.texts) for name in ODD)
        assert page.texts.count(ODD[2]) >= 1 + (result is run)
        assert "<script>" not in result._repr_html_()


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 9},
        {"model": "ols", "step": 1},
        {"model": KNeighborsRegressor(), "components": None},
        {"min_train": 108, "features": panels.keyed(FRAME, 20)},
    ],
)
def test_any_run_has_a_page(settings):
    run = hpfin.walk_forward(FRAME, **SMALL | settings)
    text = hpfin.report.html(run, hpfin.backtest(run, FRAME), hpfin.evaluate(run, FRAME))
    assert run.summary["verdict"] in text
    assert not re.search(r"\bnan\b", text, re.I)


def test_a_long_history_makes_no_long_page():
    bars = hpfin.simulate_market(4, 40_000, ragged=0)
    run = hpfin.walk_forward(bars, **SMALL | {"step": 20})
    assert len(hpfin.report.html(run, hpfin.backtest(run, bars, top=1))) < 500_000


def test_results_show_in_a_notebook():
    run = hpfin.walk_forward(FRAME, **SMALL)
    swept = hpfin.sweep(FRAME, **SMALL)
    results = run, hpfin.backtest(run, FRAME), hpfin.evaluate(run, FRAME), swept
    assert all("<table" in result._repr_html_() for result in (*results, hpfin.score(run, FRAME)))
    assert all("<svg" in result.plot()._repr_svg_() for result in results)
    (curve,) = (line for line in results[1].plot().axes[0].lines if line.get_label() == "book")
    assert curve.get_ydata().tolist() == results[1].equity.tolist()
    with pytest.raises(hpfin.InputError, match="kind must be one of ic"):
        run.plot("equity")
