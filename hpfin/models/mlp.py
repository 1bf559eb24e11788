"""``MLPRegressor`` and ``MLPClassifier``: thin estimators over ``network``."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np

from hpfin.arrays import Kind, in_float64, not_finite, numbers, result_type
from hpfin.device import Device
from hpfin.errors import InputError, real_number, whole_number
from hpfin.models.estimator import Classifier, Regressor, Supervised
from hpfin.models.predictors import network_outputs
from hpfin.models.training import check_labels
from hpfin_kernels.dispatch import Array

_CELLS_AT_ONCE = 1 << 18
_STEPS_AN_EPOCH, _BATCH_RANGE = 50, (8, 512)
_TYPICAL_EPOCHS = 20


class _Perceptron(Supervised):
    def __init__(
        self,
        hidden: int | Sequence[int] = (64, 32),
        *,
        l1: float = 0.0,
        learning_rate: float = 1e-3,
        batch_size: int | None = None,
        max_epochs: int = 100,
        validation_fraction: float = 0.2,
        gap: int = 0,
        patience: int = 5,
        random_state: int | None = 0,
        device: str = "auto",
    ) -> None:
        self.hidden = hidden
        self.l1 = l1
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.gap = gap
        self.patience = patience
        self.random_state = random_state
        self.device = device

    def _fit(self, X: Any, y: Any, label: Any, classes: int) -> Self:
        if find_spec("torch") is None:
            raise InputError(f'{type(self).__name__} needs an extra: pip install ".[torch]".')
        from hpfin.models.network import Network, Plan, train

        check_labels(X, y, None)
        kind, matrix, label = Kind.of(X), self._matrix(X, fitting=True), numbers("y", label, 1)
        if len(label) != len(matrix):
            raise InputError(f"X has {len(matrix):,} rows, but y has {len(label):,} values.")
        widths = [matrix.shape[1], *self._hidden(), classes if classes > 2 else 1]
        count, held = self._split(len(matrix))
        plan = Plan(
            real_number("l1", self.l1, 0),
            real_number("learning_rate", self.learning_rate, 1e-12),
            int(np.clip(count // _STEPS_AN_EPOCH, *_BATCH_RANGE))
            if self.batch_size is None
            else whole_number("batch_size", self.batch_size, 1),
            whole_number("max_epochs", self.max_epochs, 1),
            whole_number("patience", self.patience, 1),
        )
        seed = (
            None
            if self.random_state is None
            else whole_number("random_state", self.random_state, 0)
        )
        size = sum(inputs * outputs for inputs, outputs in pairwise(widths))
        device = kind.device(
            self.device,
            work=3 * size * count * _TYPICAL_EPOCHS,
            needs=lambda on: 4 * on.copies * matrix.size + 48 * size,
            tensors=True,
        )
        with _working_on(device):
            xp, kept = device.xp, (slice(count), slice(len(matrix) - held, len(matrix)))
            rows, mean, scale = _standardised("X", device.adopt(matrix), kept, xp)
            column = device.adopt(label)[:, None]
            targets, centre, spread = _standardised("y", column, kept, xp)
            if classes:
                codes = xp.concatenate([column[part] for part in kept])
                targets = (codes == xp.arange(classes - widths[-1], classes)).astype(np.float32)
                centre, spread = xp.zeros(1), xp.ones(1)
            torch = import_module("torch")
            rows, targets = (torch.as_tensor(device.to_solver(own)) for own in (rows, targets))
            network = Network(widths, rows, logistic=bool(classes))
            trained = train(network, rows, targets, count, plan, np.random.default_rng(seed))
            weights, biases = (
                [in_float64(device, own) for own in part]
                for part in zip(*trained.layers, strict=True)
            )
            # In the units of X and y, so that predicting needs neither their scales nor torch.
            weights[0] = weights[0] * scale[:, None]
            biases[0] = biases[0] - mean @ weights[0]
            spread = xp.where(spread > 0, 1 / xp.where(spread > 0, spread, 1.0), 0.0)
            weights[-1], biases[-1] = weights[-1] * spread, biases[-1] * spread + centre
        self.coefs_, self.intercepts_ = (
            [kind.give(own) for own in part] for part in (weights, biases)
        )
        self.validation_losses_, self.best_epoch_ = np.array(trained.losses), trained.best_epoch
        self.n_iter_ = len(trained.losses) or trained.best_epoch
        return self

    def _hidden(self) -> list[int]:
        sizes: Any = self.hidden
        sizes = [sizes] if isinstance(sizes, Integral | str) or not np.iterable(sizes) else sizes
        return [whole_number("each of hidden", size, 1) for size in sizes]

    def _split(self, rows: int) -> tuple[int, int]:
        """How many of the first rows train, and how many of the last are held out."""
        held = int(rows * real_number("validation_fraction", self.validation_fraction, 0, 0.9))
        count = rows - held - whole_number("gap", self.gap, 0) * bool(held)
        if count < 1:
            raise InputError(f"gap={self.gap} leaves none of the {rows:,} rows to train on.")
        return count, held

    def _from_scores(self, X: Any, finish: Callable[[Array], Array]) -> Any:
        matrix = self._matrix(X, fitting=False)
        device = Kind.of(matrix).device(self.device, work=0)
        with _working_on(device):
            xp, rows = device.xp, device.adopt(matrix)
            layers = [
                [in_float64(device, own) for own in part]
                for part in (self.coefs_, self.intercepts_)
            ]
            step = max(1, _CELLS_AT_ONCE * device.grain // max(map(len, layers[0])))
            blocks = [rows[first : first + step] for first in range(0, len(rows), step)]
            if not all(xp.isfinite(block).all() for block in blocks):
                raise not_finite("X", rows)
            result = finish(xp.concatenate([network_outputs(block, *layers) for block in blocks]))
        return Kind.of(X).give(result, result_type(matrix) if result.dtype.kind == "f" else None)


def _working_on(device: Device) -> AbstractContextManager[None]:
    """A network uses one core, so it need not wait for its turn on the CPU."""
    return nullcontext() if device.gpu is None else device.active()


def _standardised(
    name: str, matrix: Array, kept: tuple[slice, slice], xp: Any
) -> tuple[Array, Array, Array]:
    """The kept rows in float32, by the first part's mean and 1 / deviation, which follow."""
    step, count = max(1, _CELLS_AT_ONCE // matrix.shape[1]), kept[0].stop

    def blocks(part: slice) -> list[Array]:
        return [matrix[part][first : first + step] for first in range(0, len(matrix[part]), step)]

    # From the first row, so that a constant column is exactly 0.
    origin = matrix[0].astype(np.float64)
    with np.errstate(all="ignore"):
        mean = origin + sum((block - origin).sum(axis=0) for block in blocks(kept[0])) / count
        variance = sum(((block - mean) ** 2).sum(axis=0) for block in blocks(kept[0])) / count
        scale = xp.where(variance > 0, variance**-0.5, 0.0)
        out, done = xp.empty((count + len(matrix[kept[1]]), len(mean)), dtype=np.float32), 0
        for block in (*blocks(kept[0]), *blocks(kept[1])):
            out[done : done + len(block)], done = (block - mean) * scale, done + len(block)
        if not (xp.isfinite(variance).all() and xp.isfinite(out[count:]).all()):
            raise not_finite(name, matrix[:, 0] if name == "y" else matrix)
    return out, mean, scale


class MLPRegressor(_Perceptron, Regressor):
    """A feed-forward network of ReLUs, trained by Adam in PyTorch. On standardised X and y, it
    minimises

        mean((y - f(X))^2) / 2 + l1 x the sum of |weight|.

    Rows must be in time order: the latest are held out, to choose the epoch whose weights are
    kept. Scales come from the other rows alone. Training is in float32, and on the CPU uses one
    core, so a seed gives the same bits for any number of cores.

    Parameters
    ----------
    hidden
        The width of each hidden layer. With none, the model is linear.
    l1
        Biases are not penalised. Weights can become exactly 0.
    batch_size
        By default a fiftieth of the training rows, from 8 to 512.
    validation_fraction, patience
        Stop once the loss on this share of the rows has not improved for so many epochs. With 0,
        train for ``max_epochs`` on all.
    gap
        Rows to leave out before the held-out ones, where labels overlap.
    device
        ``"auto"`` is the GPU that holds X; for host data, a GPU if the job is large enough.

    Attributes
    ----------
    coefs_, intercepts_
        Of each layer, inputs x outputs, in float64 and in the units of X and y.
    validation_losses_, best_epoch_, n_iter_
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, self._vector(y), 0)


class MLPClassifier(_Perceptron, Classifier):
    """``MLPRegressor``'s network and settings, minimising the mean log loss.

    ``classes_`` is sorted. For two classes there is one output, the log odds of the second.
    """

    def fit(self, X: Any, y: Any) -> Self:
        classes, codes = self._classes(y, None)
        self._fit(X, y, codes, len(classes))
        self.classes_ = classes
        return self
