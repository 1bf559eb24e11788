"""A backtest as a clerk would keep it: day by day, in shares and cash."""

from collections import Counter

import numpy as np
import pandas as pd


def targets(scores, top, short, sizes):
    if scores.nunique() < 2:
        return {}
    count = len(scores)
    places = max(1, min(int(count * top + 1e-9) if top < 1 else top, count // (2 if short else 1)))
    weights = Counter()
    for sign in (1, -1)[: 1 + short]:
        leg, left = {}, places
        for value in sorted(set(scores), reverse=sign > 0):
            names = scores.index[scores == value]
            taken = min(left, len(names))
            leg |= {name: taken / len(names) * sizes[name] for name in names if taken}
            left -= taken
        weights.update({name: sign * size / sum(leg.values()) for name, size in leg.items()})
    return {name: weight for name, weight in weights.items() if weight}


def tranche(scores, frame, start, top, short, rebalance, delay, rates, sizes, trade_at):
    close, fill, volume = (
        frame.pivot(index="date", columns="symbol", values=name)
        for name in ("close", trade_at, "volume")
    )
    normally = (volume > 0).cumsum().shift() > (volume == 0).cumsum().shift()
    trades = close.notna() & ~((volume == 0) & normally)
    last_bar, dates = close.apply(pd.Series.last_valid_index), close.index
    scored = scores.index.unique("date")
    first, used = dates.get_loc(scored[0]) + start, None
    cash, shares, prices, rows, events = 1.0, {}, {}, [], Counter()

    def worth():
        return cash + sum(shares[name] * prices[name] for name in shares)

    for number, date in enumerate(dates):
        for name in list(shares):
            years = (date - dates[number - 1]).days / 365.25
            cash += min(shares[name], 0) * prices[name] * rates["borrow"][name] / 1e4 * years
            if date > last_bar[name]:
                final = close.at[last_bar[name], name] * (1 + rates["delisting"][name])
                cash += shares.pop(name) * final
                events["delistings"] += 1
        free, traded, before = trades.columns[trades.loc[date]], 0.0, None
        if number - delay >= first and (number - delay - first) % rebalance == 0:
            signal = scored[scored <= dates[number - delay]][-1]
            if signal != used:
                used = signal
                prices |= fill.loc[date, free].to_dict()
                before = worth()
                wanted = targets(scores.loc[signal], top, short, sizes.loc[signal])
                frozen = {n: shares[n] * prices[n] / before for n in shares if n not in free}
                events["frozen_holdings"] += len(frozen)
                events["unfilled_orders"] += len(wanted.keys() - shares.keys() - set(free))
                wanted = pd.Series(wanted, dtype=float).reindex(free, fill_value=0.0)
                for sign in (1, -1):
                    room = max(0, 1 - sum(sign * w for w in frozen.values() if sign * w > 0))
                    if (total := sign * wanted[sign * wanted > 0].sum()) > room:
                        wanted[sign * wanted > 0] *= room / total
                moves = {n: abs(wanted[n] * before - shares.get(n, 0) * prices[n]) for n in free}
                traded = sum(moves.values())
                cost = sum(value * rates["cost"][name] / 1e4 for name, value in moves.items())
                cash -= cost
                for name in free:
                    count = wanted[name] * (before - cost) / prices[name]
                    cash -= (count - shares.pop(name, 0)) * prices[name]
                    shares |= {name: count} if count else {}
        prices |= close.loc[date, free].to_dict()
        row = {"equity": worth(), "traded": traded, "before": before or worth()}
        rows.append(row | {name: shares[name] * prices[name] for name in shares})
    table = pd.DataFrame(rows, dates).reindex(columns=["equity", "traded", "before", *close])
    return table.fillna(0.0), events


def backtest(
    scores,
    frame,
    top=3,
    short=False,
    rebalance=20,
    delay=1,
    cost_bps=5,
    borrow_bps=0,
    delisting_return=0,
    sizes=None,
    trade_at="close",
    stagger=False,
):
    symbols = frame.symbol.unique()
    given = {"cost": cost_bps, "borrow": borrow_bps, "delisting": delisting_return}
    rates = {name: pd.Series(rate, symbols).fillna(0) for name, rate in given.items()}
    sizes = pd.Series(1.0, scores.index) if sizes is None else sizes.reindex(scores.index)
    scores = scores[scores.notna() & (sizes > 0) & np.isfinite(sizes)]
    rules = top, short, rebalance, delay, rates, sizes, trade_at
    books = [tranche(scores, frame, start, *rules) for start in range(rebalance if stagger else 1)]
    total = sum(table for table, _ in books) / len(books)
    total = total.iloc[total.index.get_loc(scores.index[0][0]) + delay :]
    return {
        "returns": total.equity / total.equity.shift(fill_value=1.0) - 1,
        "turnover": total.traded / total.before,
        "weights": total.iloc[:, 3:].div(total.equity, axis=0),
        "events": sum((events for _, events in books), Counter()),
    }
