"""Any loss, from the rows themselves: the form for logistic models, and for wide or sparse data.

Each round is a proximal Newton step on a working set: the non-zero columns, and those most eager
to join them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.errors import InputError
from hpfin.models.losses import Loss
from hpfin.models.solver import EPS, pseudo_inverse
from hpfin_kernels.designs import Curvature, Dense, Design, Model
from hpfin_kernels.dispatch import Array, namespace

MOST_FREE = 4_096

_LEAST_JOINING = 100
_HALVINGS = 40
# A Hessian from this many rows a column is good to about a tenth.
_ROWS_PER_COLUMN = 128


@dataclass(frozen=True)
class RowPoint:
    coefs: Array
    loss: Array
    pulls: Array
    rounding: tuple[Array, Array]
    predictor: Array
    curvature: Curvature
    free: Array
    """The unpenalised columns."""
    free_design: Dense
    free_moves: Array
    """The Newton step on those alone. The dual point is the residual that it would leave."""
    residuals: Array
    function: Loss

    def loss_gap(self, shrink: Array) -> Array:
        means = self.function.targets - self.residuals * shrink
        return self.function.gap(self.loss, self.predictor, means)


class RowProblem:
    """Coefficients are outputs x columns, flattened.

    With an intercept, the design's last column is all ones, and ``centre`` has been taken from the
    others and ``level`` from the targets.
    """

    batch = 1

    def __init__(
        self, device: Device, design: Design, loss: Loss, centre: Array | None, level: Array
    ) -> None:
        self._device, self._design, self._loss = device, design, loss
        self._centre, self._level, self._xp = centre, level, namespace(loss.targets)
        self._shape = (len(loss.targets), design.columns.shape[0])
        self._stride = len(loss.weights)

    def spread(self, weights: NDArray[np.float64]) -> Array:
        weights = weights if self._centre is None else np.append(weights, 0.0)
        return self._device.to_solver(self._device.put(np.tile(weights, self._shape[0])))

    def pack(self, coefs: Array, intercepts: Array) -> Array:
        if self._centre is not None:
            intercepts = intercepts + coefs @ self._centre - self._level
            coefs = self._xp.concat((coefs, intercepts[:, :, None]), axis=2)
        return self._xp.reshape(coefs, (len(coefs), -1))

    def unpack(self, coefs: Array) -> tuple[Array, Array]:
        coefs = self._xp.reshape(coefs, (-1, *self._shape))
        if self._centre is None:
            return coefs, self._xp.zeros_like(coefs[:, :, 0])
        return coefs[:, :, :-1], coefs[:, :, -1] - coefs[:, :, :-1] @ self._centre + self._level

    def null(self) -> Array:
        xp, targets = self._xp, self._loss.targets
        coefs = xp.zeros(self._shape, dtype=targets.dtype, device=targets.device)
        if self._centre is not None:
            coefs[:, -1] = self._loss.constant()
        return xp.reshape(coefs, (1, -1))

    def variances(self) -> Array:
        if self._centre is None:
            return self._norms**2
        means = self._design.correlate(self._loss.weights[None])[0]  # a sparse design keeps them
        return abs(self._norms**2 - self._xp.tile(means**2, (self._shape[0],)))

    def loss(self, coefs: Array, intercepts: Array) -> Array:
        models = self._xp.reshape(self.pack(coefs, intercepts), (-1, *self._shape))
        return self._xp.stack([self._loss.evaluate(self._design.times(b))[0] for b in models])

    def examine(self, coefs: Array, free: Array) -> RowPoint:
        if len(free) > MOST_FREE:
            raise InputError(
                f"{len(free):,} coefficients have no penalty, and the limit is {MOST_FREE:,}. Give "
                "an alpha above 0, and fewer penalty_weights of 0."
            )
        columns = free[free < self._shape[1]]
        predictor = self._design.times(self._xp.reshape(coefs, self._shape))
        fit = self._loss.evaluate(predictor)
        return self._point(coefs, predictor, fit, columns, self._design.take(columns).dense())

    def descend(
        self, point: RowPoint, l1: Array, l2: Array, reduction: Array, first: bool
    ) -> RowPoint:
        xp = self._xp
        l1, l2, old, pulls = (
            xp.reshape(a, self._shape) for a in (l1, l2, point.coefs, point.pulls)
        )
        start = old + 0.0
        start[:, point.free] += point.free_moves
        working = self._working_set(start, pulls, l1)
        design = self._design.take(working)
        l1, l2, old = (xp.take(array, working, axis=1) for array in (l1, l2, old))
        model = Model(
            point.curvature, l1, l2, *(xp.take(a, working, axis=1) for a in (start, pulls))
        )
        # Far from the minimum the model is rough, and not worth solving closely.
        step, moves = self._newton_step(design, model, old, max(float(reduction[0]), 0.1))

        def penalty(coefs: Array) -> Array:
            return xp.sum(l1 * abs(coefs) + l2 / 2 * coefs**2)

        ceiling, length = point.loss + penalty(old) + point.rounding[0], 1.0
        for _ in range(_HALVINGS):
            predictor = point.predictor + length * moves
            fit = self._loss.evaluate(predictor)
            if fit[0] + penalty(old + length * step) <= ceiling:
                coefs = xp.reshape(point.coefs + 0.0, self._shape)
                coefs[:, working] = old + length * step
                flat = xp.reshape(coefs, (1, -1))
                return self._point(flat, predictor, fit, point.free, point.free_design)
            length /= 2
        return point

    def _newton_step(
        self, design: Design, model: Model, old: Array, reduction: float
    ) -> tuple[Array, Array]:
        """The step from ``old``, and how it moves the predictor.

        On tall data, a sample of the rows gives the Hessian. The gradient is exact, so that costs
        only a few more rounds. A sample that misjudges the curvature along its step is enlarged.
        """
        xp, (width, rows), curvature = self._xp, design.columns.shape, model.curvature
        stride = min(self._stride, rows // (_ROWS_PER_COLUMN * width))
        while stride > 2 and (sample := design.sample(stride)):
            sampled = curvature.sample(stride)
            step = sample.descend(model._replace(curvature=sampled), reduction) - old
            moves = design.times(step)
            true = xp.sum(moves * curvature.times(moves))
            guess = xp.sum(moves[:, ::stride] * sampled.times(moves[:, ::stride]))
            if abs(true - guess) <= 0.4 * guess:
                return step, moves
            self._stride = stride = stride // 3
        step = design.descend(model, reduction) - old
        return step, design.times(step)

    def _point(
        self, coefs: Array, predictor: Array, fit: tuple[Array, Array], free: Array, design: Dense
    ) -> RowPoint:
        xp, (loss, means), weights = self._xp, fit, self._loss.weights
        curvature = self._loss.curvature(means)
        weighted = (self._loss.targets - means) * weights
        moves = design.correlate(weighted)
        if len(free):
            inverse = pseudo_inverse(design.hessian(curvature))
            moves = xp.reshape(inverse @ xp.reshape(moves, (-1,)), moves.shape)
            weighted -= curvature.times(design.times(moves))
        size = xp.sum(self._loss.targets**2 @ weights) ** 0.5 + abs(coefs[0]) @ self._norms
        rounding = 8 * EPS * size * (loss**0.5 + EPS * size), 8 * EPS * size * self._norms
        pulls = xp.reshape(self._design.correlate(weighted), (1, -1))
        return RowPoint(
            coefs,
            loss,
            pulls,
            rounding,
            predictor,
            curvature,
            free,
            design,
            moves,
            weighted / weights,
            self._loss,
        )

    def _working_set(self, coefs: Array, pulls: Array, l1: Array) -> Array:
        xp, norms = self._xp, self._norms[: self._shape[1]]
        chosen = xp.any((coefs != 0) | (l1 == 0), axis=0)
        eagerness = xp.max(abs(pulls) - l1, axis=0) / xp.where(norms > 0, norms, 1.0)
        (eager,) = xp.nonzero((eagerness > 0) & ~chosen)
        most = max(_LEAST_JOINING, int(xp.count_nonzero(chosen)))
        chosen[eager[xp.argsort(-eagerness[eager])[:most]]] = True
        return xp.nonzero(chosen)[0]

    @cached_property
    def _norms(self) -> Array:
        """The root mean square of each coefficient's column."""
        norms = self._design.correlate_squares(self._loss.weights[None])[0] ** 0.5
        return self._xp.tile(norms, (self._shape[0],))
