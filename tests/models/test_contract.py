"""scikit-learn's contract, and the caller's kind of array."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import hpfin
from hpfin.arrays import Kind, on_host
from hpfin.cluster import KMeans, linkage, pairwise_distances
from hpfin.models import PCA, ElasticNet, Lasso, LogisticElasticNet, lasso_path, logistic_path
from hpfin.validation import PurgedWalkForward
from tests import cupy_stand_in, panels
from tests.conftest import HAS_CARD
from tests.matrices import classification, regression

CALLS = {
    "PCA": lambda X, y, **on: PCA(3, **on).fit_transform(X),
    "components": lambda X, y, **on: PCA(3, **on).fit(X).components_,
    "Lasso": lambda X, y, **on: Lasso(0.05, **on).fit(X, y, y + 1).predict(X),
    "chosen Lasso": lambda X, y, **on: Lasso([0.3, 0.1], cv=2, **on).fit(X, y).coef_,
    "path": lambda X, y, **on: lasso_path(X, y, alphas=4, **on).coefs,
    "logistic": lambda X, y, **on: LogisticElasticNet(0.1, **on).fit(X, y).predict_proba(X),
    "centres": lambda X, y, **on: KMeans(3, n_init=1, **on).fit(X).cluster_centers_,
    "to centres": lambda X, y, **on: KMeans(3, n_init=1, **on).fit_transform(X),
    "distances": lambda X, y, **on: pairwise_distances(X, X[:7], **on),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        PCA(),
        PCA(2, standardize=True, whiten=True),
        Lasso(),
        Lasso([0.1, 0.01], cv=3),
        ElasticNet(),
        LogisticElasticNet(),
        KMeans(n_init=2),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_pipeline_in_purged_folds_gives_the_walk_forwards_scores():
    bars, shape = hpfin.read_bars(panels.ragged()), {"lags": (1, 2, 5), "shifts": (0, 3)}
    run = hpfin.walk_forward(bars, **panels.SMALL)
    X = hpfin.logdiff_grid(bars, **shape).to_frame()
    y = hpfin.forward_labels(bars, 4)["rank"].reindex(X.index)
    folds, model = PurgedWalkForward(4, 30, 25), make_pipeline(PCA(8), Lasso(1e-4))
    scores = [model.fit(X.iloc[a], y.iloc[a]).predict(X.iloc[b]) for a, b in folds.split(X)]
    assert_allclose(np.concatenate(scores), run.scores, atol=1e-9)

    search = GridSearchCV(model, {"lasso__alpha": [1e-4, 1]}, cv=folds)
    search.fit(X[y.notna()], y.dropna())
    assert search.best_estimator_.feature_names_in_.tolist() == X.columns.tolist()
    assert PCA(2).set_output(transform="pandas").fit_transform(X).index.equals(X.index)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "library", ["numpy", "torch", pytest.param("cupy", marks=pytest.mark.cuda)]
)
def test_results_are_the_callers_kind_and_type(request, call, dtype, library):
    X, y = (values[:60].astype(dtype) for values in classification("tall", 2))
    if library == "cupy":
        request.getfixturevalue("cuda")
    convert = pytest.importorskip(library).asarray
    given = convert(X.copy())
    result = CALLS[call](given, convert(y))
    assert (type(result), result.dtype) == (type(given), given.dtype)
    assert (on_host(given) == X).all()
    assert_allclose(on_host(result), CALLS[call](X.astype("f8"), y.astype("f8")), atol=2e-4)


@pytest.mark.card
@pytest.mark.cuda
@pytest.mark.parametrize("call", CALLS)
def test_tensors_on_a_card_stay_there_from_any_stream(call):
    torch = pytest.importorskip("torch")
    X, y = classification("tall", 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        result = CALLS[call](
            torch.asarray(X / 2, device="cuda") * 2, torch.asarray(y, device="cuda")
        )
        assert result.is_cuda
        assert_allclose(on_host(result), CALLS[call](X, y), atol=2e-4)


@pytest.mark.skipif(HAS_CARD, reason="only the stand-in logs transfers")
@pytest.mark.parametrize("call", ["PCA", "path", "centres", "distances"])
def test_data_on_the_gpu_makes_no_trip_through_the_host(cuda, call):
    X, y = (cuda.put(values[:100].astype("f8")) for values in classification("tall", 2))
    cupy_stand_in.uploads.clear()
    CALLS[call](X, y)
    assert max(cupy_stand_in.uploads + cupy_stand_in.downloads) <= 8 * X.shape[1]


@pytest.mark.skipif(HAS_CARD, reason="a card shows it directly")
def test_the_solvers_make_no_tensor_without_naming_its_device(cuda):
    torch = pytest.importorskip("torch")
    X, y = classification("tall", 3)
    for rows in (X, sparse.csr_array(X * (X > 1.5))):
        for path in (lasso_path, logistic_path):
            settings = {"alphas": 3, "eps": 0.1, "penalty_weights": np.arange(20.0)}
            with torch.device("meta"):
                found = path(rows, y, device="cuda", **settings).coefs
            assert_allclose(found, path(rows, y, device="cpu", **settings).coefs, atol=1e-3)


@pytest.mark.parametrize("call", CALLS)
def test_layouts_and_other_number_types_change_nothing(call):
    X, y = classification("tall", 2)
    X = np.round(9 * X)
    frozen = X.copy()
    frozen.flags.writeable = False
    others = [np.asfortranarray(X), X[::-1].copy()[::-1], X.astype("i2"), X.astype(">f8"), frozen]
    for other in (*others, pd.DataFrame(X).convert_dtypes(), X.tolist(), np.ma.masked_array(X)):
        assert_allclose(CALLS[call](other, y), CALLS[call](X, y), atol=1e-6)


@pytest.mark.parametrize("call", CALLS)
def test_what_is_masked_or_missing_is_never_used_as_a_number(call):
    X, y = classification("tall", 2)
    for holed in (np.ma.masked_greater(X, 3), pd.DataFrame(X).convert_dtypes().mask(X > 3)):
        with pytest.raises(hpfin.InputError, match="NaN"):
            CALLS[call](holed, y)


def test_torch_input_may_need_gradients_or_be_sparse():
    torch = pytest.importorskip("torch")
    X, y = regression("tall")
    tracked = torch.tensor(X, requires_grad=True)
    assert_allclose(linkage(tracked), linkage(X))
    model = Lasso(0.1).fit(tracked.to_sparse(), torch.tensor(y))
    assert model.score(tracked, y) == pytest.approx(Lasso(0.1).fit(X, y).score(X, y))


def test_functions_need_neither_scikit_learn_nor_torch(python):
    script = """
import sys, numpy as np, hpfin
X = np.random.default_rng(0).standard_normal((30, 9))
hpfin.models.lasso_path(X, X[:, 0]), hpfin.cluster.linkage(X), hpfin.validation.PurgedWalkForward(1)
print({"sklearn", "torch", "matplotlib", "cupy"} & sys.modules.keys())
"""
    assert python("-c", script).stdout == "set()\n"


@pytest.mark.parametrize("name", ["y", "sample_weight", "penalty_weights"])
@pytest.mark.parametrize("index", ["numbers", "repeated dates", "two levels"])
def test_the_same_labels_in_another_order_are_refused(name, index):
    X, y = classification("tall", 2)
    dates = pd.bdate_range("2020", periods=60)
    panel = pd.MultiIndex.from_product([dates, list("abcde")], names=["date", "symbol"])
    rows = {"numbers": None, "repeated dates": dates.repeat(5), "two levels": panel}[index]
    X = pd.DataFrame(X, rows)
    given = {
        "y": pd.Series(y, rows),
        "sample_weight": pd.Series(1.0 + y, rows),
        "penalty_weights": pd.Series(np.arange(1.0, 21)),
    }

    def fit(X, y, sample_weight, penalty_weights):
        return Lasso(0.01, penalty_weights=penalty_weights).fit(X, y, sample_weight).coef_

    moved = given[name][::-1]
    for wrong in (moved, moved.swaplevel()) if moved.index.nlevels > 1 else (moved,):
        for call in (fit, lasso_path, logistic_path):
            with pytest.raises(hpfin.InputError, match=f"{name} has the labels of X"):
                call(X, **given | {name: wrong})
    unrelated = given[name].set_axis(np.arange(len(moved), 0, -1))
    plain = fit(X.to_numpy(), *(values.to_numpy() for values in given.values()))
    assert_allclose(fit(X, **given | {name: unrelated}), plain)


def test_bfloat16_is_widened():
    torch = pytest.importorskip("torch")
    X, y = (torch.tensor(values).bfloat16() for values in regression("tall"))
    wide = X.double().numpy(), y.double().numpy()
    assert Lasso(0.1).fit(X, y).score(X, y) == pytest.approx(Lasso(0.1).fit(*wide).score(*wide))


def test_a_tensor_on_a_gpu_without_cupy_gets_the_install_line(monkeypatch):
    tensor = pytest.importorskip("torch").ones(4, 2)
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr("hpfin.device._cuda", hpfin.device._cuda.__wrapped__)
    monkeypatch.setattr(Kind, "of", lambda _: Kind("torch", 0))
    with pytest.raises(hpfin.DeviceError, match=r"CuPy is not installed.*pip install"):
        PCA().fit(tensor)
