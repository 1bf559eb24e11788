"""Least squares from moments alone: the form for tall data, whose rows are read only once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin.models.moments import Moments
from hpfin.models.solver import EPS, pseudo_inverse
from hpfin_kernels.dispatch import Array, namespace
from hpfin_kernels.proximal import descend_gram


@dataclass(frozen=True)
class GramPoint:
    coefs: Array
    loss: Array
    pulls: Array
    rounding: tuple[Array, Array]
    free: Array
    free_inverse: Array | None

    def loss_gap(self, shrink: Array) -> Array:
        return (1 - shrink) ** 2 * self.loss


class GramProblem:
    """The loss is half the weighted mean squared error. The intercept follows from the means."""

    batch = 256

    def __init__(self, device: Device, moments: Moments, *, intercept: bool) -> None:
        self._device, self._mean = device, device.to_solver(moments.mean)
        self._xp, joint = namespace(self._mean), moments.scatter / moments.count
        if not intercept:
            joint += moments.mean[:, None] * moments.mean
            self._mean = 0 * self._mean
        self._gram = device.to_solver(device.xp.ascontiguousarray(joint[:-1, :-1]))
        last = device.to_solver(joint[-1].copy())
        self._covariances, self._variance = last[:-1], last[-1]
        self._deviations = self._gram.diagonal() ** 0.5

    def spread(self, weights: NDArray[np.float64]) -> Array:
        return self._device.to_solver(self._device.put(weights))

    def pack(self, coefs: Array, intercepts: Array) -> Array:
        return coefs[:, 0]

    def unpack(self, coefs: Array) -> tuple[Array, Array]:
        return coefs[:, None], (self._mean[-1] - coefs @ self._mean[:-1])[:, None]

    def null(self) -> Array:
        return self._xp.zeros_like(self._covariances)[None]

    def variances(self) -> Array:
        return self._gram.diagonal()

    def loss(self, coefs: Array, intercepts: Array) -> Array:
        flat = self.pack(coefs, intercepts)
        bias = (self.unpack(flat)[1] - intercepts)[:, 0]
        return self._centred_loss(flat, self._covariances - flat @ self._gram) + bias**2 / 2

    def examine(self, coefs: Array, free: Array) -> GramPoint:
        inverse = pseudo_inverse(self._gram[free][:, free]) if len(free) else None
        return self._point(coefs + 0.0, free, inverse)

    def descend(
        self, point: GramPoint, l1: Array, l2: Array, reduction: Array, first: bool
    ) -> GramPoint:
        coefs = descend_gram(self._gram, l1, l2, point.coefs, point.pulls, reduction, first)
        return self._point(coefs, point.free, point.free_inverse)

    def _point(self, coefs: Array, free: Array, inverse: Array | None) -> GramPoint:
        pulls = self._covariances - coefs @ self._gram
        if inverse is not None:
            moves = pulls[:, free] @ inverse
            coefs[:, free] += moves
            pulls -= moves @ self._gram[free]
        size = self._variance**0.5 + abs(coefs) @ self._deviations
        rounding = 8 * EPS * size**2, 8 * EPS * size[:, None] * self._deviations
        return GramPoint(coefs, self._centred_loss(coefs, pulls), pulls, rounding, free, inverse)

    def _centred_loss(self, coefs: Array, pulls: Array) -> Array:
        return abs(self._variance - self._xp.sum(coefs * (self._covariances + pulls), axis=1)) / 2
