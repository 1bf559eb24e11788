import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import chi2_contingency
from sklearn.feature_selection import mutual_info_classif

from hpfin import InputError
from hpfin.text import TermCounter, chi_square, mutual_information

TEXTS = ["profit rose and rose", "profit fell", "sales rose", ""]


def test_frequencies_by_hand():
    table = TermCounter().fit(TEXTS).statistics()
    assert list(table.index) == ["and", "fell", "profit", "rose", "sales"]
    assert_allclose(table.loc["rose"], [3, 2, 3 / 8, 1 / 2, np.log(2), 3 / 8 * np.log(2)])
    rows = {
        "binary": [1, 0, 1, 1, 0],
        "tf": [1 / 4, 0, 1 / 4, 1 / 2, 0],
        "tfidf": np.log([4, 4, 2, 2, 4]) * [1 / 4, 0, 1 / 4, 1 / 2, 0],
    }
    for weighting, row in rows.items():
        counter = TermCounter(weighting=weighting)
        assert_allclose(counter.fit_transform(TEXTS).toarray()[[0, 3]], [row, np.zeros(5)])
        assert_allclose(counter.transform(TEXTS[:1]).toarray(), [row])


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"percentiles": (0, 90)}, "and,fell,profit,sales"),
        ({"percentiles": (60, 100)}, "profit,rose"),
        ({"min_length": 4, "max_length": 5}, "fell,rose,sales"),
        ({"max_length": 4, "ngram_range": (2, 2)}, "and rose,rose and"),
        ({"max_features": 3}, "and,profit,rose"),
        ({"max_features": 1, "select_by": "chi_square"}, "rose"),
        ({"max_features": 1, "select_by": "mutual_information"}, "rose"),
    ],
)
def test_pruning(settings, kept):
    counter, whole = TermCounter(**settings), TermCounter(ngram_range=(1, 2))
    matrix = counter.fit_transform(TEXTS, [1, 0, 1, 0]).toarray()
    assert ",".join(counter.vocabulary_) == kept
    expected = whole.fit_transform(TEXTS).toarray()[
        :, [whole.vocabulary_[t] for t in kept.split(",")]
    ]
    assert matrix.tolist() == counter.transform(TEXTS).toarray().tolist() == expected.tolist()


@pytest.mark.parametrize("classes", [2, 4])
def test_against_scipy_and_scikit_learn(classes):
    random = np.random.default_rng(classes)
    X, y = random.poisson(0.4, (80, 12)), random.integers(classes, size=80)
    tables = [[np.bincount(y[(x > 0) == has], minlength=classes) for has in (0, 1)] for x in X.T]
    expected = [chi2_contingency(table, correction=False).statistic for table in tables]
    assert_allclose(chi_square(sparse.csc_array(X), y.astype(str)), expected)
    assert_allclose(mutual_information(X, y), mutual_info_classif(X > 0, y, discrete_features=True))
    constant = np.c_[np.zeros(80), np.ones(80)]
    assert_allclose([chi_square(constant, y), mutual_information(constant, y)], 0, atol=1e-12)
    with pytest.raises(InputError, match="must hold counts"):
        chi_square(-X, y)
