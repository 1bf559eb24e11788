"""k-means on either device: greedy k-means++ seeds, and Lloyd's steps with Hamerly's bound."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device
from hpfin_kernels.dispatch import Array
from hpfin_kernels.nearest import nearest_centres
from hpfin_kernels.product_distances import squared_norms

Result = TypeVar("Result")

_CELLS_PER_TASK = 1 << 18


@dataclass(frozen=True)
class Partition:
    centres: Array
    labels: Array
    inertia: float
    steps: int


def draws_per_seeding(groups: int) -> int:
    return 1 + (groups - 1) * _trials(groups)


def _trials(groups: int) -> int:
    return 2 + int(np.log(groups))


class Points:
    """A matrix's rows less an origin, on a device, to be put into ``groups``.

    They are held as (x, |x|^2, 1), whose product with (-2 c, 1, |c|^2) is the squared distance to
    c. Far from the origin, that would lose its digits.
    """

    def __init__(self, device: Device, matrix: Array, origin: Array, groups: int) -> None:
        self._device, self._xp, self._groups = device, device.xp, groups
        self._width = matrix.shape[1] + 2
        self._table = self._xp.empty((len(matrix), self._width))
        self._rows, self.norms = self._table[:, :-2], self._table[:, -2]

        @np.errstate(all="ignore")
        def fill(part: slice) -> None:
            rows = self._xp.subtract(matrix[part], origin, out=self._rows[part])
            self.norms[part], self._table[part, -1] = squared_norms(rows), 1.0

        list(self._in_parts(len(matrix), fill))

    def seeds(self, draws: NDArray[np.float64]) -> Array:
        """Each is the best of a few points, drawn in proportion to squared distance from the rest.

        The uniform ``draws`` are made on the host, so that every device picks the same points.
        """
        xp, count = self._xp, len(self._rows)
        chosen = [xp.full(1, int(draws[0] * count))]
        nearest = self._squares(chosen[0], xp.full(count, np.inf))[0][0].clip(0)
        for shares in self._device.put(draws[1:].reshape(-1, _trials(self._groups))):
            ladder = nearest.cumsum()
            tried = xp.minimum(xp.searchsorted(ladder, shares * ladder[-1]), count - 1)
            squares, totals = self._squares(tried, nearest)
            best = int(totals.argmin())
            chosen.append(tried[best : best + 1])
            nearest = abs(squares[best])
        return self._rows[xp.concatenate(chosen)]

    def settle(self, centres: Array, most_steps: int, tolerance: float) -> Partition:
        """Step until no point changes group, or the centres' squared moves sum to ``tolerance``."""
        xp, count = self._xp, len(self._rows)
        labels, margins = xp.full(count, -1), xp.zeros(count)
        totals = xp.zeros((self._groups, self._width))  # the last column is each group's size
        for step in range(1, most_steps + 1):
            if self._reassign(centres, labels, margins, totals) == 0:
                break
            if not (totals[:, -1].all() or self._refill(centres, labels, margins, totals)):
                break
            sizes = totals[:, -1:]
            moved = xp.where(sizes > 0, totals[:, :-2] / xp.maximum(sizes, 1), centres)
            squares, centres = ((moved - centres) ** 2).sum(axis=1), moved
            # A point's own centre may have gone that far away, and any other come that much nearer.
            margins -= (squares**0.5 + squares.max() ** 0.5)[labels]
            if squares.sum() <= tolerance or step == most_steps:
                self._reassign(centres, labels, margins, totals)
                break
        return Partition(centres, labels, float(self.errors(centres, labels).sum()), step)

    def labels(self, centres: Array) -> Array:
        probes, table = self._probes(centres), self._table
        found = self._in_parts(
            len(table), lambda part: nearest_centres(probes @ table[part].T)[0], len(centres)
        )
        return self._xp.concatenate(list(found))

    def errors(self, centres: Array, labels: Array) -> Array:
        """Each point's squared distance from its centre, term by term."""

        def of_part(part: slice) -> Array:
            gaps = centres.take(labels[part], axis=0)
            gaps -= self._rows[part]
            return squared_norms(gaps)

        return self._xp.concatenate(list(self._in_parts(len(labels), of_part)))

    def _squares(self, tried: Array, nearest: Array) -> tuple[Array, Array]:
        """With each point tried as a seed: squared distances to the nearest seed, and their sum."""
        xp, probes = self._xp, self._probes(self._rows[tried])
        out = xp.empty((len(tried), len(nearest)))

        def fill(part: slice) -> Array:
            squares = probes @ self._table[part].T
            return xp.minimum(squares, nearest[part], out=out[:, part]).sum(axis=1)

        return out, reduce(add, self._in_parts(len(nearest), fill, len(tried)))

    def _reassign(self, centres: Array, labels: Array, margins: Array, totals: Array) -> int:
        """In place, for the points whose margin is used up. Returns how many changed group."""
        probes = self._probes(centres)
        (unsure,) = self._xp.nonzero(margins <= 0)
        everyone = len(unsure) > 0.7 * len(labels)  # then gathering them would cost more

        def of_part(part: slice) -> tuple[int, Array]:
            at = part if everyone else unsure[part]
            rows = self._table[part] if everyone else self._table.take(at, axis=0)
            found, margins[at] = nearest_centres(probes @ rows.T)
            before = labels[at]
            (movers,) = self._xp.nonzero(found != before)
            change = self._transfers(rows.take(movers, axis=0), before[movers], found[movers])
            labels[at] = found
            return len(movers), change

        moved = 0
        for count, change in self._in_parts(
            len(labels if everyone else unsure), of_part, self._groups
        ):
            moved, totals[:] = moved + count, totals + change
        return moved

    def _refill(self, centres: Array, labels: Array, margins: Array, totals: Array) -> bool:
        """Each empty group takes a point far from its centre. False if all points are on theirs."""
        xp, errors = self._xp, self.errors(centres, labels)
        (empty,) = xp.nonzero(totals[:, -1] == 0)
        far = xp.argsort(-errors)[: len(empty)]
        far = far[errors[far] > 1e-24 * self.norms[far]]
        totals += self._transfers(self._table[far], labels[far], empty[: len(far)])
        labels[far], margins[far] = empty[: len(far)], 0.0
        return len(far) > 0

    def _transfers(self, rows: Array, before: Array, after: Array) -> Array:
        """The change in each group's sum and size. Unlike atomics, a product keeps one order."""
        xp, each = self._xp, self._xp.arange(len(rows))
        signs = xp.zeros((self._groups + 1, len(rows)))  # the last row is for label -1
        signs[after, each], signs[before, each] = 1.0, -1.0
        return signs[:-1] @ rows

    def _probes(self, centres: Array) -> Array:
        probes = self._xp.ones((len(centres), self._width))
        probes[:, :-2], probes[:, -1] = -2 * centres, (centres * centres).sum(axis=1)
        return probes

    def _in_parts(
        self, count: int, task: Callable[[slice], Result], products: int = 0
    ) -> Iterator[Result]:
        """A task makes this many ``products`` for each of its rows."""
        rows = max(64, _CELLS_PER_TASK * self._device.grain // (self._width + products))
        parts = -(-count // rows)
        cuts = [count * part // parts for part in range(1, parts + 1)]
        return self._device.map(task, list(map(slice, [0, *cuts], cuts)))
