import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.linear_model import Lasso
from sklearn.utils.estimator_checks import parametrize_with_checks

import hpfin
from hpfin import InputError
from hpfin.models import MLPClassifier, MLPRegressor

torch = pytest.importorskip("torch")


def curved(count, seed=0):
    X = np.random.default_rng(seed).standard_normal((count, 5))
    return X, X[:, 0] * X[:, 1] + np.abs(X[:, 2])


@parametrize_with_checks([MLPRegressor(16, max_epochs=40), MLPClassifier(16, max_epochs=40)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("outputs", "logistic"), [(1, False), (1, True), (3, True)])
@pytest.mark.parametrize("hidden", [[], [6], [6, 5, 4]])
def test_gradients_equal_autograds(hidden, outputs, logistic):
    from hpfin.models.network import Network

    random = np.random.default_rng(0)
    rows = torch.from_numpy(random.standard_normal((30, 7)))
    targets = torch.from_numpy(np.eye(3)[random.integers(0, 3, 30), :outputs])
    network = Network([7, *hidden, outputs], rows, logistic=logistic)
    network.start(random, targets)
    network.backward(rows, targets)
    values, functions = network.values.clone().requires_grad_(), torch.nn.functional
    found = rows
    for number, (weights, biases) in enumerate(network.split(values)):
        found = (found.relu() if number else found) @ weights + biases
    losses = {1: functions.binary_cross_entropy_with_logits, 3: functions.cross_entropy}
    loss = losses[outputs](found, targets) if logistic else functions.mse_loss(found, targets) / 2
    loss.backward()
    assert_allclose(network.gradient, values.grad, atol=1e-14)
    assert network.loss(rows, targets) == pytest.approx(loss.item())


def test_it_learns_a_curve_as_well_as_scikit_learn(on):
    (X, y), new = curved(3_000), curved(1_000, 1)
    theirs = neural_network.MLPRegressor(
        hidden_layer_sizes=(64, 32), early_stopping=True, random_state=0
    )
    assert MLPRegressor(**on).fit(X, y).score(*new) > theirs.fit(X, y).score(*new) - 0.01
    classes = np.array(["low", "mid", "high"])[np.digitize(y, [0.4, 1.2])]
    model = MLPClassifier(**on).fit(X, classes)
    assert model.score(X, classes) > 0.9
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_without_hidden_layers_it_is_the_lasso():
    X = np.random.default_rng(0).standard_normal((500, 8))
    y = X[:, 0] - X[:, 1] / 2 + X[:, 7] / 50
    X, y = (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()
    settings = {"batch_size": 500, "learning_rate": 0.01, "validation_fraction": 0}
    found = MLPRegressor((), l1=0.1, max_epochs=600, **settings).fit(X, y).coefs_[0][:, 0]
    expected = Lasso(0.1, tol=1e-10).fit(X, y).coef_
    assert_allclose(found, expected, atol=1e-4)
    assert_array_equal(found == 0, expected == 0)


def test_the_latest_rows_only_choose_the_epoch():
    X, y = curved(500)
    model = MLPRegressor(gap=20, patience=2, learning_rate=0.03).fit(X, y)
    assert model.n_iter_ == model.best_epoch_ + 2 == model.validation_losses_.argmin() + 3
    error = np.mean((model.predict(X[400:]) - y[400:]) ** 2) / y[:380].var() / 2
    assert model.validation_losses_.min() == pytest.approx(error, rel=1e-4)
    alone = MLPRegressor(validation_fraction=0, max_epochs=model.best_epoch_, learning_rate=0.03)
    assert_array_equal(alone.fit(X[:380], y[:380]).predict(X), model.predict(X))


def test_seeds_and_units():
    X, y = curved(300)
    fits = [
        MLPRegressor(max_epochs=3, random_state=seed).fit(X, y).predict(X) for seed in (0, 0, 1)
    ]
    assert_array_equal(fits[0], fits[1])
    assert not np.allclose(fits[0], fits[2])
    moved = 1e4 * X + 1e6
    found = MLPRegressor(max_epochs=3).fit(moved, 1e-6 * y + 5).predict(moved)
    assert_allclose((found - 5) * 1e6, fits[0], atol=1e-3)


def test_arrays_stay_what_and_where_they_are(device):
    X, y = curved(200)
    model = MLPRegressor(4, max_epochs=2).fit(device.put(X), device.put(y))
    expected = MLPRegressor(4, max_epochs=2).fit(X, y).predict(X)
    found = model.predict(device.put(X))
    assert isinstance(found, device.xp.ndarray)
    assert_allclose(device.get(found), expected, atol=1e-4)


def test_tensors_in_and_out():
    X, y = (torch.from_numpy(own).float() for own in curved(200))
    assert MLPClassifier(4, max_epochs=2).fit(X, y > 1).predict_proba(X).dtype == torch.float32


@pytest.mark.parametrize(
    "settings", [{"hidden": (4, 0)}, {"hidden": "8"}, {"l1": -1}, {"gap": 99}, {"batch_size": 0}]
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        MLPRegressor(**settings).fit(*curved(50))


def test_in_the_walk_forward_it_is_seeded_and_stored(tmp_path):
    bars = hpfin.simulate_market(10, 400)
    settings = {"model": "mlp", "components": 5, "model_params": {"hidden": [8], "max_epochs": 3}}
    run, other = (hpfin.walk_forward(bars, seed=seed, device="cpu", **settings) for seed in (0, 1))
    assert not np.allclose(run.scores, other.scores)
    run.model.save(tmp_path / "model.safetensors")
    scores = hpfin.score(tmp_path, bars).table.reset_index().set_index("symbol")["score"]
    assert_allclose(scores, run.latest[scores.index], rtol=1e-9)
