"""Methods as their definitions read: slow, obvious, and sharing no code with hpfin."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

FIELDS = ("open", "close", "high", "low")
LAGS = (1, 2, 3, 4, 5, 10, 15, 20, 25)
SHIFTS = (0, 1, 2, 3, 4, 5, 10, 15, 20, 25)


def grid(frame, fields=FIELDS, lags=LAGS, shifts=SHIFTS):
    logs = np.log(frame.set_index(["date", "symbol"]).sort_index()[list(fields)])
    by_symbol = logs.groupby("symbol")
    back = {shift + lag: by_symbol.shift(shift + lag) for shift in shifts for lag in (0, *lags)}
    columns = {
        f"logdiff_{f1}_{f2}{lag}_shift{shift}": back[shift][f1] - back[shift + lag][f2]
        for f1, f2, lag, shift in product(fields, fields, lags, shifts)
    }
    return pd.DataFrame(columns).dropna()


def forward_returns(frame, horizon):
    close = frame.pivot(index="date", columns="symbol", values="close")
    return (close.ffill().shift(-horizon) / close - 1).stack().dropna()


def members_only(table, frame):
    if "member" not in frame:
        return table
    return table[
        table.index.isin(pd.MultiIndex.from_frame(frame[frame.member][["date", "symbol"]]))
    ]


def labels(frame, horizon):
    return members_only(forward_returns(frame, horizon), frame).groupby("date").rank(pct=True)


def linear_model(model, alpha, l1_ratio):
    exact = {"tol": 1e-13, "max_iter": 10**6}
    return {
        "lasso": Lasso(alpha, **exact),
        "ridge": Ridge(alpha),
        "elastic_net": ElasticNet(alpha, l1_ratio=l1_ratio, **exact),
        "ols": LinearRegression(tol=1e-14),
    }[model]


def best_alpha(x, y, inner, held, components):
    z = PCA(components, svd_solver="full").fit(x[inner]).transform(x) if components else x
    top = np.abs(z[inner].T @ (y[inner] - y[inner].mean())).max() / inner.sum()
    alphas = np.geomspace(top, top / 1000, 40)
    fits = (linear_model("lasso", alpha, 1).fit(z[inner], y[inner]) for alpha in alphas)
    return alphas[np.argmin([((fit.predict(z[held]) - y[held]) ** 2).mean() for fit in fits])]


def neutral(values, exposures):
    def of_day(day):
        day = day.dropna()
        design = pd.get_dummies(exposures.reindex(day.index), dummy_na=True, dtype=float)
        design = design.fillna(design.mean()).fillna(0).assign(one=1.0).to_numpy()
        return day - design @ np.linalg.lstsq(design, day, rcond=1e-10)[0] + day.mean()

    return values.groupby("date", group_keys=False).apply(of_day).reindex(values.index)


def volatility(frame):
    logs = np.log(frame.set_index(["date", "symbol"]).close.sort_index())
    changes = logs.groupby("symbol").diff().groupby("symbol")
    return changes.transform(lambda own: own.rolling(60, min_periods=10).std())


def walk_forward(
    frame,
    horizon=20,
    components=50,
    model="lasso",
    alpha=1e-3,
    l1_ratio=0.5,
    min_train=250,
    step=370,
    window=None,
    purge=None,
    standardize=False,
    features=None,
    label=None,
    known=None,
    exposures=None,
    **grid_settings,
):
    x = members_only(grid(frame, **grid_settings) if features is None else features, frame)
    y = (labels(frame, horizon) if label is None else label).reindex(x.index)
    y = y if exposures is None else neutral(y, exposures)
    row_dates = x.index.get_level_values("date")
    dates = row_dates.unique()
    folds, scores = [], []
    for start in range(min_train, len(dates), step):
        train_dates = dates[: start - (purge or horizon)][-(window or len(dates)) :]
        train = row_dates.isin(train_dates) & y.notna()
        if known is not None:
            train &= known.reindex(x.index) < dates[start]
        test = row_dates.isin(dates[start : start + step])
        scaler = StandardScaler(with_mean=standardize, with_std=standardize).fit(x[train])
        x_train, x_test = scaler.transform(x[train]), scaler.transform(x[test])
        pca = PCA(svd_solver="full").fit(x_train)
        variances = pca.explained_variance_
        kept = min(components or x.shape[1], int((variances > 1e-13 * variances[0]).sum()))
        z_train, z_test = (
            pca.transform(z)[:, :kept] if components else z for z in (x_train, x_test)
        )
        strength = alpha
        if alpha == "auto":
            held = row_dates[train].isin(train_dates[-(len(train_dates) // 5) :])
            inner = row_dates[train].isin(train_dates[: -(len(train_dates) // 5) - horizon])
            strength = best_alpha(x_train, y[train].to_numpy(), inner, held, components)
        regression = (
            linear_model(model, strength, l1_ratio) if isinstance(model, str) else clone(model)
        )
        regression.fit(z_train, y[train])
        scores.append(pd.Series(regression.predict(z_test), x.index[test], dtype=float))
        coefficients = getattr(regression, "coef_", [])
        folds.append(
            {
                "train_start": train_dates[0],
                "train_end": train_dates[-1],
                "test_start": dates[start],
                "test_end": row_dates[test][-1],
                "n_train": train.sum(),
                "n_test": test.sum(),
                "components": kept,
                "explained_variance": pca.explained_variance_ratio_[:kept].sum(),
                "nonzero": np.count_nonzero(coefficients),
                "train_mse": ((regression.predict(z_train) - y[train]) ** 2).mean(),
                "test_mse": ((scores[-1] - y[test]) ** 2).mean(),
            }
        )
    return SimpleNamespace(
        scores=pd.concat(scores) if exposures is None else neutral(pd.concat(scores), exposures),
        folds=pd.DataFrame(folds),
        loadings=pca.components_[:kept].T,
        coefficients=coefficients,
    )


def rank_ic(scores, returns):
    both = pd.DataFrame({"score": scores, "return": returns}).dropna()
    return both.groupby("date").apply(lambda day: day.corr("spearman").iloc[0, 1])


def spread(scores, returns):
    """Fill each leg's places group by group, from the best score or from the worst."""

    def leg(groups, places):
        total, left = 0.0, places
        for group in groups:
            taken = min(left, len(group))
            total, left = total + taken * group.mean(), left - taken
        return total / places

    def of_day(day):
        groups = [group for _, group in day.groupby("score")["return"]]
        places = max(1, len(day) // 10)
        return leg(groups[::-1], places) - leg(groups, places)

    return pd.DataFrame({"score": scores, "return": returns}).dropna().groupby("date").apply(of_day)


def cosine_t_test(values, cosines):
    n = len(values)
    waves = np.cos(np.pi * np.outer(np.arange(1, cosines + 1), np.arange(n) + 0.5) / n)
    t = values.mean() / np.sqrt(np.mean((np.sqrt(2 / n) * waves @ values) ** 2) / n)
    return t, 2 * stats.t.sf(abs(t), cosines)


def diana(distances):
    """Each split as (height, one part, the other)."""
    pending, splits = [list(range(len(distances)))], []
    while pending:
        old = pending.pop()
        if len(old) > 1:
            own = distances[np.ix_(old, old)]
            new = [old.pop(own.sum(axis=1).argmax())]
            while len(old) > 1:
                to_old = distances[np.ix_(old, old)].sum(axis=1) / (len(old) - 1)
                gains = to_old - distances[np.ix_(old, new)].mean(axis=1)
                if gains.max() <= 0:
                    break
                new.append(old.pop(gains.argmax()))
            splits.append((own.max(), *sorted((sorted(old), sorted(new)))))
            pending += [sorted(old), sorted(new)]
    return sorted(splits)
