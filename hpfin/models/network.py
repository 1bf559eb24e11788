"""Training a feed-forward network of ReLUs: Adam, with a proximal step for the L1 penalty.

The gradients are written out and all weights share one buffer. A small network's step is then a
few dozen operations, where autograd and an optimiser would cost more than the products do.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hpfin.errors import InputError

_MOMENTUM, _DECAY, _EPSILON = 0.9, 0.999, 1e-8
_ROWS_AT_ONCE = 1 << 14
_FLUSH_STEPS, _NEGLIGIBLE = 64, 1e-20


@dataclass(frozen=True)
class Plan:
    l1: float
    learning_rate: float
    batch_size: int
    max_epochs: int
    patience: int


class Trained(NamedTuple):
    layers: list[tuple[Tensor, Tensor]]
    """Weights, inputs x outputs, and biases."""
    losses: list[float]
    """On the held-out rows after each epoch."""
    best_epoch: int


class Network:
    """One output under ``logistic`` is the log odds; several are a softmax's."""

    def __init__(self, widths: list[int], like: Tensor, *, logistic: bool) -> None:
        self._shapes, self._logistic = list(pairwise(widths)), logistic
        self.weight_count = sum(inputs * outputs for inputs, outputs in self._shapes)
        self.values = like.new_zeros(self.weight_count + sum(widths[1:]))
        self.gradient = torch.zeros_like(self.values)
        self.layers, self._slopes = self.split(self.values), self.split(self.gradient)

    def split(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        """All the weights come first, and then the biases."""
        sizes = [a * b for a, b in self._shapes] + [b for _, b in self._shapes]
        parts, depth = flat.split(sizes), len(self._shapes)  # type: ignore[no-untyped-call]
        return [(parts[n].view(shape), parts[depth + n]) for n, shape in enumerate(self._shapes)]

    def start(self, random: np.random.Generator, targets: Tensor) -> None:
        """Around the best constant. NumPy draws, so that both devices start alike."""
        for weights, _ in self.layers:
            bound = math.sqrt(3 / len(weights))
            weights.copy_(torch.from_numpy(random.uniform(-bound, bound, tuple(weights.shape))))
        mean = targets.mean(dim=0)
        if self._logistic:
            mean = mean.logit(1e-4) if len(mean) == 1 else mean.clamp(min=1e-4).log()
        self.layers[-1][1].copy_(mean)

    def forward(self, rows: Tensor) -> list[Tensor]:
        """The input of each layer, and last the output."""
        found = [rows]
        for weights, biases in self.layers[:-1]:
            found.append(torch.addmm(biases, found[-1], weights).relu_())
        weights, biases = self.layers[-1]
        return [*found, torch.addmm(biases, found[-1], weights)]

    def backward(self, rows: Tensor, targets: Tensor) -> None:
        """Set ``gradient`` to that of the mean loss."""
        *inputs, error = self.forward(rows)
        if self._logistic:
            error = error.sigmoid_() if error.shape[1] == 1 else error.softmax(dim=1)
        error = error.sub_(targets).div_(len(rows))
        for number in reversed(range(len(inputs))):
            torch.mm(inputs[number].T, error, out=self._slopes[number][0])
            torch.sum(error, dim=0, out=self._slopes[number][1])
            if number:
                error = torch.mm(error, self.layers[number][0].T).mul_(inputs[number].sign_())

    def loss(self, rows: Tensor, targets: Tensor) -> float:
        """The mean log loss, or half the mean squared error."""
        outputs = torch.cat([self.forward(part)[-1] for part in torch.split(rows, _ROWS_AT_ONCE)])
        functions = torch.nn.functional
        if not self._logistic:
            return float(functions.mse_loss(outputs, targets)) / 2
        if outputs.shape[1] == 1:
            return float(functions.binary_cross_entropy_with_logits(outputs, targets))
        return float(functions.cross_entropy(outputs, targets))


def train(
    network: Network,
    rows: Tensor,
    targets: Tensor,
    count: int,
    plan: Plan,
    random: np.random.Generator,
) -> Trained:
    """On the first ``count`` rows. Any others choose the epoch whose weights are kept."""
    adam, losses = _Adam(network, plan), []
    best, best_epoch = network.values, 0
    with torch.no_grad(), _one_thread():
        network.start(random, targets[:count])
        for epoch in range(1, plan.max_epochs + 1):
            order = torch.from_numpy(random.permutation(count)).to(rows.device)
            for batch in torch.tensor_split(order, -(-count // plan.batch_size)):
                network.backward(rows.index_select(0, batch), targets.index_select(0, batch))
                adam.step()
            if count < len(rows):
                losses.append(network.loss(rows[count:], targets[count:]))
            if not losses or not best_epoch or losses[-1] < losses[best_epoch - 1]:
                best, best_epoch = network.values.clone(), epoch
            elif epoch - best_epoch >= plan.patience:
                break
    if not best.isfinite().all():
        raise InputError("Training diverged. Use a lower learning_rate.")
    return Trained(network.split(best), losses, best_epoch)


class _Adam:
    def __init__(self, network: Network, plan: Plan) -> None:
        self._network, self._plan, self._steps = network, plan, 0
        self._mean, self._square, self._scale = (torch.zeros_like(network.values) for _ in range(3))
        self._weights = network.values[: network.weight_count]
        self._limits = self._scale[: network.weight_count]

    def step(self) -> None:
        self._steps += 1
        gradient, rate = self._network.gradient, self._plan.learning_rate
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.mul_(_DECAY).addcmul_(gradient, gradient, value=1 - _DECAY)
        unbiased = 1 - _DECAY**self._steps
        torch.add(self._square, _EPSILON**2 * unbiased, out=self._scale).rsqrt_()
        rate *= math.sqrt(unbiased)
        self._network.values.addcmul_(
            self._mean, self._scale, value=-rate / (1 - _MOMENTUM**self._steps)
        )
        if self._plan.l1:
            # Shrinking by each weight's own step size leaves exact zeros.
            limits = self._limits.mul_(rate * self._plan.l1)
            self._weights.sub_(self._weights.clamp(-limits, limits))
        if self._steps % _FLUSH_STEPS == 0:  # a dead unit's means would decay into slow subnormals
            for own in (self._mean, self._square):
                own.mul_(own.abs() > _NEGLIGIBLE)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The bits then do not depend on the number of cores, and a batch is too small to share."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
