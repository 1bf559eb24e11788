"""Tick labels and features in pandas and Polars, with no loop over events.

Each takes one day's cleaned tables. The quotes already carry ``seen`` and ``through``, the counts
of trades that hpfin's reader also makes, so no side pays for that join. Prices are whole cents.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl

EDGES = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
UNITS = {"calendar": (10**8, 0.1), "transaction": (1, 1), "volume": (100, 100)}
WINDOWS = (1, 2, 5, 10, 20, 50)


def tables(ticks):
    found = []
    for _, (quotes, trades) in ticks.stretches():
        names = ("time", "bid", "ask", "bid_size", "ask_size", "seen", "through")
        book = pd.DataFrame({name: getattr(quotes, name) for name in names})
        dealt = pd.DataFrame(trades._asdict())
        book[["bid", "ask"]] //= 10**7
        dealt[["price", "twice_mid"]] //= 10**7
        found.append((book, dealt))
    return found


def pandas_read(quote_file, trade_file):
    """The least cleaning: the last quote at each time if it changed, and Lee and Ready's signs."""
    quotes, trades = (pd.read_csv(own, parse_dates=["time"]) for own in (quote_file, trade_file))
    book = quotes.drop_duplicates("time", keep="last")[["bid", "ask", "bid_size", "ask_size"]]
    quotes = quotes.loc[book.index[book.ne(book.shift()).any(axis=1)]]
    met = pd.merge_asof(trades, quotes, on="time", allow_exact_matches=False)
    side = np.sign((2 * met["price"] - met["bid"] - met["ask"]).round(6)).replace(0, np.nan)
    tick = np.sign(met["price"].diff()).replace(0, np.nan).ffill()
    return quotes, side.where(met["bid"] < met["ask"]).fillna(tick).fillna(0)


def pandas_labels(quotes, trades, k=1):
    """Once for each run of unchanged prices; each pass looks one run further, for those left."""
    quotes = quotes[quotes["bid"] < quotes["ask"]]
    starts = quotes["bid"].diff().ne(0) | quotes["ask"].diff().ne(0)
    runs = quotes[starts].reset_index(drop=True)
    bid, ask = runs["bid"].to_numpy(), runs["ask"].to_numpy()
    found, left, step = np.full(len(runs), -1), np.arange(len(runs)), 1
    while len(left := left[left + step < len(runs)]):
        bids, asks = bid[left + step] - bid[left], ask[left + step] - ask[left]
        moved = ((bids >= k) & (asks >= k)) | ((bids <= -k) & (asks <= -k))
        found[left[moved]], left, step = left[moved] + step, left[~moved], step + 1
    end = runs[["time", "bid", "ask", "through"]].reindex(found[starts.cumsum() - 1])
    end = end.set_axis(quotes.index)
    volume, mid = np.append(0, trades["size"].cumsum()), (quotes["bid"] + quotes["ask"]) / 2
    reached = volume[end["through"].fillna(0).astype(int)]
    return pd.DataFrame(
        {
            "momentum": np.sign(end["bid"] - quotes["bid"]),
            "duration": (reached - volume[quotes["through"]]) * (end["bid"] / end["bid"]),
            "seconds": (end["time"] - quotes["time"]) / 1e9,
            "trades": end["through"] - quotes["through"],
            "buy_bps": 1e4 * (end["bid"] - quotes["ask"]) / mid,
            "sell_bps": 1e4 * (quotes["bid"] - end["ask"]) / mid,
            "end": end["time"],
        }
    )


def pandas_raw(quotes, trades, lags=50):
    def lagged(column):
        return column.shift(range(lags))

    kept = (quotes.index >= lags - 1) & (quotes["seen"] >= lags) & (quotes["bid"] < quotes["ask"])
    origins = quotes[kept]
    mid = ((origins["bid"] + origins["ask"]) / 2).to_numpy()[:, None]
    dealt = (trades["price"], np.log1p(trades["size"]), trades["sign"])
    book = (quotes["bid"], quotes["ask"], *(np.log1p(quotes[f"{s}_size"]) for s in ("bid", "ask")))
    blocks = [lagged(own).take(origins["seen"] - 1).set_axis(origins.index) for own in dealt]
    blocks += [lagged(own)[kept] for own in book]
    for price in (0, 3, 4):
        blocks[price] = blocks[price] - mid
    return pd.concat(blocks, axis=1)


def polars_raw(quotes, trades, lags=50):
    def lagged(name):
        own = pl.col(name).log1p() if "size" in name else pl.col(name).cast(float)
        return [own.shift(lag).alias(f"{name}{lag}") for lag in range(lags)]

    of_trades = trades.select(*lagged("price"), *lagged("size"), *lagged("sign"))
    book = [own for name in ("bid", "ask", "bid_size", "ask_size") for own in lagged(name)]
    kept = (pl.int_range(pl.len()) >= lags - 1) & (pl.col("seen") >= lags)
    rows = (
        quotes.lazy()
        .with_columns(*book, mid=(pl.col("bid") + pl.col("ask")) / 2)
        .filter(kept & (pl.col("bid") < pl.col("ask")))
        .collect()
    )
    joined = of_trades[rows["seen"] - 1].hstack(rows.select(pl.col(r"^\D+\d+$"), "mid"))
    return joined.with_columns(pl.col(r"^(price|bid|ask)\d+$") - pl.col("mid")).drop("mid")


def pandas_imbalance(quotes, _):
    bid, ask, bids, asks = (quotes[name] for name in ("bid", "ask", "bid_size", "ask_size"))
    up, out = bid.diff(), ask.diff()
    flow = bids * (up >= 0) - bids.shift() * (up <= 0) - asks * (out <= 0)
    total = (flow + asks.shift() * (out >= 0)).fillna(0).cumsum()
    sums = {count: total - total.shift(count, fill_value=0) for count in WINDOWS}
    return pd.DataFrame({"obi": (bids - asks) / (bids + asks), **sums})[bid < ask]


def polars_imbalance(quotes, _):
    bid, ask, bids, asks = map(pl.col, ("bid", "ask", "bid_size", "ask_size"))
    up, out, total = bid.diff(), ask.diff(), pl.col("total")
    flow = bids * (up >= 0) - bids.shift() * (up <= 0) - asks * (out <= 0)
    sums = {str(count): total - total.shift(count, fill_value=0) for count in WINDOWS}
    return (
        quotes.lazy()
        .with_columns(total=(flow + asks.shift() * (out >= 0)).fill_null(0).cum_sum())
        .with_columns(obi=(bids - asks) / (bids + asks), **sums)
        .filter(bid < ask)
        .select("obi", *sums)
        .collect()
    )


def _running(quotes, trades):
    """The totals from which either library takes its windows."""
    price, size, sign = (np.asarray(trades[name], float) for name in ("price", "size", "sign"))
    bid, ask, bids, asks = (np.asarray(quotes[n]) for n in ("bid", "ask", "bid_size", "ask_size"))
    met, mid, steps = np.asarray(trades["twice_mid"]) / 2, (bid + ask) / 2, np.diff(np.log(price))
    value = size * price * (met > 0)
    terms = {
        "volume": size,
        "signed": size * sign,
        "price": price,
        "covariance": np.r_[0, 0, steps[1:] * steps[:-1]],
        "value": value,
        "cost": np.log(price / np.maximum(met, 1)) * sign * value,
        "lean": (asks - bids) / (asks + bids),
        "spread": (ask - bid) / mid,
    }
    largest = [size]
    while (half := 1 << (len(largest) - 1)) < len(size):
        largest.append(np.maximum(largest[-1], np.roll(largest[-1], -half)))
    totals = {name: np.append(0, own.cumsum()) for name, own in terms.items()}
    return totals | {"mid": mid, "largest": np.concatenate([*largest, [0]])}


def _readings(quotes, trades, volume, clock):
    seen = np.asarray(quotes["seen"])
    if clock == "calendar":
        return np.asarray(trades["time"]), np.asarray(quotes["time"])
    return (volume[1:], volume[seen]) if clock == "volume" else (np.arange(len(trades)) + 1, seen)


def pandas_clocks(quotes, trades):
    """Sorted searches, running totals and a sparse table, for days without locked quotes."""
    totals, columns, count = _running(quotes, trades), [], len(trades)
    for clock, (unit, shown) in UNITS.items():
        dealt, now = _readings(quotes, trades, totals["volume"], clock)
        bounds = [(quotes["seen"].to_numpy(), np.arange(len(now)) + 1)]
        bounds += [
            [x.searchsorted(now - e * unit, "right") for x in (dealt, now)] for e in EDGES[1:]
        ]
        for (near, far), ((stop, newest), (first, oldest)) in zip(
            pairwise(EDGES), pairwise(bounds), strict=True
        ):
            newest = np.maximum(newest, 1)
            oldest, n = np.minimum(oldest, newest - 1), stop - first
            names = ("volume", "signed", "price", "covariance", "value", "cost")
            own = {name: totals[name][stop] - totals[name][first] for name in names}
            lean, spread = (
                (totals[name][newest] - totals[name][oldest]) / (newest - oldest)
                for name in ("lean", "spread")
            )
            some, volume, mid = np.maximum(n, 1), own["volume"], totals["mid"][newest - 1]
            row = np.log2(some).astype(int)
            ends = (totals["largest"][row * count + at] for at in (first, stop - (1 << row)))
            shares = np.where(n, volume, np.inf)
            columns += [n, (far - near) * shown / some, volume, volume / some]
            columns += [np.maximum(*ends) * (n > 0), (mid - totals["mid"][oldest]) / 100 / shares]
            columns += [lean, own["signed"] / shares, (1 - own["price"] / some / mid) * (n > 0)]
            columns += [
                volume / 1e6,
                own["covariance"] / np.maximum(stop - np.maximum(first, 2), 1),
            ]
            columns += [spread, own["cost"] / np.maximum(own["value"], 1)]
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def polars_clocks(quotes, trades):
    """The same method, as expressions."""
    totals = {name: pl.lit(pl.Series(own)) for name, own in _running(quotes, trades).items()}
    volume, parts = np.append(0, trades["size"].cum_sum()), []
    stop, first, newest, oldest, n, some, total, mid, row = map(
        pl.col, ("stop", "first", "newest", "oldest", "n", "some", "total", "mid", "row")
    )

    def between(name, start=first, end=stop):
        return totals[name].gather(end) - totals[name].gather(start)

    for clock, (unit, shown) in UNITS.items():
        dealt, now = map(pl.Series, _readings(quotes, trades, volume, clock))
        bounds = [(quotes["seen"], pl.int_range(1, len(now) + 1, eager=True))]
        searches = pl.DataFrame({"now": now}).select(
            pl.lit(x).search_sorted(pl.col("now") - e * unit, "right").cast(int).alias(f"{e}_{at}")
            for e in EDGES[1:]
            for at, x in enumerate((dealt, now))
        )
        bounds += [(searches[f"{e}_0"], searches[f"{e}_1"]) for e in EDGES[1:]]
        for (near, far), (late, early) in zip(pairwise(EDGES), pairwise(bounds), strict=True):
            places = dict(zip(("stop", "newest", "first", "oldest"), (*late, *early), strict=True))
            shares = pl.when(n > 0).then(total).otherwise(np.inf)
            ends = (
                totals["largest"].gather(row * len(trades) + at) for at in (first, stop - 2**row)
            )
            columns = [n, (far - near) * shown / some, total, total / some]
            columns += [pl.max_horizontal(ends) * (n > 0)]
            columns += [(mid - totals["mid"].gather(oldest)) / 100 / shares]
            columns += [
                between("lean", oldest, newest) / (newest - oldest),
                between("signed") / shares,
            ]
            columns += [(1 - between("price") / some / mid) * (n > 0), total / 1e6]
            columns += [between("covariance") / (stop - first.clip(2)).clip(1)]
            columns += [between("spread", oldest, newest) / (newest - oldest)]
            columns += [between("cost") / between("value").clip(1)]
            parts.append(
                pl.LazyFrame(places)
                .with_columns(newest.clip(1), n=stop - first, some=(stop - first).clip(1))
                .with_columns(
                    oldest=pl.min_horizontal(oldest, newest - 1),
                    total=between("volume"),
                    mid=totals["mid"].gather(newest - 1),
                    row=63 - some.bitwise_leading_zeros().cast(int),
                )
                .select(own.alias(f"{clock}{near}_{at}") for at, own in enumerate(columns))
            )
    return pl.DataFrame([column for part in pl.collect_all(parts) for column in part])
