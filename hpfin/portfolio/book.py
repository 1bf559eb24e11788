"""Scores and rules to a book's accounts, a tranche at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpfin.bars.joins import Positions
from hpfin.bars.panel import first_bars
from hpfin.errors import InputError
from hpfin.portfolio.rules import Rules, Venue
from hpfin.portfolio.scored import Floats, Scored
from hpfin.validation import spacing
from hpfin_kernels.layout import gather
from hpfin_kernels.ledger import Accounts, Targets, run_ledger
from hpfin_kernels.legs import leg_weights
from hpfin_kernels.ranks import percentile_ranks
from hpfin_kernels.threads import thread_map

# Below this many holdings x dates, threads would only queue for Python.
_WORTH_THREADS = 200_000


@dataclass(frozen=True)
class Book:
    """Each tranche is an account of its own, which starts with an equal share of the cash."""

    venue: Venue
    scored: Scored
    rules: Rules

    @classmethod
    def of(cls, venue: Venue, scored: Scored, rules: Rules) -> "Book":
        if venue.sizes is not None:
            sizes = gather(venue.sizes, scored.bars)
            if not (sized := np.isfinite(sizes) & (sizes > 0)).any():
                raise InputError("No scored name has a positive value of weights.")
            scored = scored.take(np.flatnonzero(sized))
        book = cls(venue, scored, rules)
        if len(book.dates) < 2:
            raise InputError(
                f"With delay={rules.delay}, no date follows the first trade. Give later bars."
            )
        return book

    @cached_property
    def dates(self) -> range:
        """From the first trade, until the last scores have been held for one period."""
        first, last = (int(date) + self.rules.delay for date in self.scored.dates[[0, -1]])
        held = max(self.rules.rebalance, self.spacing)
        return range(first, min(last + held + 1, len(self.venue.bars.dates)))

    @cached_property
    def spacing(self) -> int:
        return spacing(self.scored.dates) if self.rules.neutral is None else 1

    @cached_property
    def orders(self) -> list[tuple[Positions, Positions]]:
        """For each tranche that can start: the dates of its trades, and of which scored dates.

        The scored date after the last stands for no position.
        """
        scored, rules = self.scored, self.rules
        if self.spacing > 1:  # a fixed grid would drift against the scores, and trade them late
            trades = scored.dates + rules.delay
            chances = np.flatnonzero(trades < self.dates.stop)
            step = min(self.stride, len(chances))
            return [
                (trades[chances[n::step]], chances[n::step].copy())
                for n in range(step if rules.stagger else 1)
            ]
        step, orders = min(rules.rebalance, len(self.dates)), []
        for start in self.dates[: step if rules.stagger else 1]:
            dates = np.arange(start, self.dates.stop, step)
            signals = scored.dates.searchsorted(dates - rules.delay, "right") - 1
            if rules.neutral is not None:  # no news is neutral
                signals[scored.dates[signals] <= dates - rules.delay - step] = len(scored.dates)
            news = np.diff(signals, prepend=-1) != 0  # without newer scores, the book is held
            orders.append((dates[news], signals[news]))
        return orders

    @property
    def stride(self) -> int:
        """Scored dates from one rebalance to the next."""
        return max(1, round(self.rules.rebalance / self.spacing))

    def accounts(self) -> Iterator[Accounts]:
        """Lazily, since there may be hundreds of tranches."""
        targets, orders = self._plan()
        market, stop, nothing = self.venue.market, self.dates.stop, np.zeros((0, 0))

        def run(own: tuple[Positions, Positions]) -> Accounts:
            return run_ledger(market, targets, *own, stop, nothing)

        return (
            thread_map(run, orders) if len(targets.weights) > _WORTH_THREADS else map(run, orders)
        )

    def positions(self) -> Floats:
        """Dates x symbols of values at the close, averaged over the tranches."""
        (targets, orders), market = self._plan(), self.venue.market
        positions = np.zeros((self.dates.stop, len(market.cost)))
        for own, accounts in zip(orders, self.accounts(), strict=True):
            alive = int(np.count_nonzero(accounts.equity))
            run_ledger(market, targets, *own, alive, positions)
        positions /= len(orders)
        return positions[self.dates.start :]

    def _plan(self) -> tuple[Targets, list[tuple[Positions, Positions]]]:
        """The targets that are used, and the orders as they number those."""
        scored, rules, orders = self.scored, self.rules, self.orders
        used = np.unique(np.concatenate([signals for _, signals in orders]))
        used = used[used < len(scored.dates)]
        if 2 * len(used) < len(scored.dates):
            counts = np.zeros(len(scored.dates), dtype=np.int64)
            counts[used] = np.diff(scored.bounds)[used]
            scored = scored.take(first_bars(scored.bounds, counts))
            orders = [(dates, used.searchsorted(signals)) for dates, signals in orders]

        bounds, by_bar = scored.bounds, self.venue.sizes
        sizes = np.zeros(0) if by_bar is None else gather(by_bar, scored.bars)
        ranked = percentile_ranks(scored.values, bounds[None], count_ties=True)
        weights = leg_weights(*ranked, sizes, bounds, rules.places(scored.values, bounds))
        return Targets(np.append(bounds, bounds[-1]), scored.symbols, scored.bars, weights), orders
