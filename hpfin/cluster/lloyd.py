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
    """Float64 rows on a device, near the origin, to be put into ``groups``."""

    def __init__(self, device: Device, rows: Array, groups: int) -> None:
        self._device, self._xp, self._rows, self._groups = device, device.xp, rows, groups
        self._task_rows = max(64, _CELLS_PER_TASK * device.grain // (rows.shape[1] + groups))
        self.norms = self._xp.einsum("ij,ij->i", rows, rows)

    def seeds(self, draws: NDArray[np.float64]) -> Array:
        """Each is the best of a few points, drawn in proportion to squared distance from the rest.

        The uniform ``draws`` are made on the host, so that every device picks the same points.
        """
        xp, count = self._xp, len(self._rows)
        chosen = [xp.full(1, int(draws[0] * count))]
        nearest = self._squares(chosen[0], xp.full(count, np.inf))[0][0]
        for shares in self._device.put(draws[1:].reshape(-1, _trials(self._groups))):
            ladder = nearest.cumsum()
            tried = xp.minimum(xp.searchsorted(ladder, shares * ladder[-1]), count - 1)
            squares, totals = self._squares(tried, nearest)
            best = int(totals.argmin())
            chosen.append(tried[best : best + 1])
            nearest = squares[best]
        return self._rows[xp.concatenate(chosen)]

    def settle(self, centres: Array, most_steps: int, tolerance: float) -> Partition:
        """Step until no point changes group, or the centres' squared moves sum to ``tolerance``."""
        xp, count = self._xp, len(self._rows)
        labels, margins = xp.full(count, -1), xp.zeros(count)
        totals = xp.zeros((self._groups, self._rows.shape[1] + 1))  # sums, and then sizes
        for step in range(1, most_steps + 1):
            if self._reassign(centres, labels, margins, totals) == 0:
                break
            if not totals[:, -1].all():
                self._refill(centres, labels, margins, totals)
            sizes = totals[:, -1:]
            moved = xp.where(sizes > 0, totals[:, :-1] / xp.maximum(sizes, 1), centres)
            squares, centres = ((moved - centres) ** 2).sum(axis=1), moved
            # A point's own centre may have gone that far away, and any other come that much nearer.
            margins -= (squares**0.5 + squares.max() ** 0.5)[labels]
            if squares.sum() <= tolerance or step == most_steps:
                self._reassign(centres, labels, margins, totals)
                break
        return Partition(centres, labels, float(self.errors(centres, labels).sum()), step)

    def labels(self, centres: Array) -> Array:
        found = self._in_parts(
            len(self._rows), lambda at: nearest_centres(self._rows[at], self.norms[at], centres)[0]
        )
        return self._xp.concatenate(list(found))

    def errors(self, centres: Array, labels: Array) -> Array:
        """Each point's squared distance from its centre, term by term."""

        def of_part(part: slice) -> Array:
            gaps = centres.take(labels[part], axis=0)
            gaps -= self._rows[part]
            return self._xp.einsum("ij,ij->i", gaps, gaps)

        return self._xp.concatenate(list(self._in_parts(len(labels), of_part)))

    def _squares(self, tried: Array, nearest: Array) -> tuple[Array, Array]:
        """With each point tried as a seed: squared distances to the nearest seed, and their sum."""
        xp, seeds, norms = self._xp, -2 * self._rows[tried], self.norms[tried][:, None]
        out = xp.empty((len(tried), len(nearest)))

        def fill(part: slice) -> Array:
            squares = seeds @ self._rows[part].T
            squares += norms
            squares += self.norms[part]
            xp.minimum(xp.abs(squares, out=squares), nearest[part], out=out[:, part])
            return out[:, part].sum(axis=1)

        return out, reduce(add, self._in_parts(len(nearest), fill))

    def _reassign(self, centres: Array, labels: Array, margins: Array, totals: Array) -> int:
        """In place, for the points whose margin is used up. Returns how many changed group."""
        (unsure,) = self._xp.nonzero(margins <= 0)
        everyone = len(unsure) > 0.7 * len(labels)  # then gathering them would cost more

        def of_part(part: slice) -> tuple[int, Array]:
            at = part if everyone else unsure[part]
            rows = self._rows[part] if everyone else self._rows.take(at, axis=0)
            found, margins[at] = nearest_centres(rows, self.norms[at], centres)
            before = labels[at]
            (movers,) = self._xp.nonzero(found != before)
            change = self._transfers(rows.take(movers, axis=0), before[movers], found[movers])
            labels[at] = found
            return len(movers), change

        moved = 0
        for count, change in self._in_parts(len(labels if everyone else unsure), of_part):
            moved, totals[:] = moved + count, totals + change
        return moved

    def _refill(self, centres: Array, labels: Array, margins: Array, totals: Array) -> None:
        """Each empty group takes one of the points that are farthest from their centres."""
        xp, errors = self._xp, self.errors(centres, labels)
        (empty,) = xp.nonzero(totals[:, -1] == 0)
        far = xp.argsort(-errors)[: len(empty)]
        far = far[errors[far] > 1e-24 * self.norms[far]]  # else they are copies of their centres
        totals += self._transfers(self._rows[far], labels[far], empty[: len(far)])
        labels[far], margins[far] = empty[: len(far)], 0.0

    def _transfers(self, rows: Array, before: Array, after: Array) -> Array:
        """The change in each group's sum and size. Unlike atomics, a product keeps one order."""
        xp, each = self._xp, self._xp.arange(len(rows))
        signs = xp.zeros((self._groups + 1, len(rows)))  # the last row is for label -1
        signs[after, each], signs[before, each] = 1.0, -1.0
        return xp.concatenate((signs[:-1] @ rows, signs[:-1].sum(axis=1, keepdims=True)), axis=1)

    def _in_parts(self, count: int, task: Callable[[slice], Result]) -> Iterator[Result]:
        parts = -(-count // self._task_rows)
        cuts = [count * part // parts for part in range(1, parts + 1)]
        return self._device.map(task, list(map(slice, [0, *cuts], cuts)))
