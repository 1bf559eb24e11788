"""How often pure noise looks significant: ``python -m benchmarks.noise [RUNS]``."""

import sys

import numpy as np
from scipy.stats import ttest_1samp

import hpfin

if __name__ == "__main__":
    runs, p_values = int(sys.argv[1]) if sys.argv[1:] else 2000, []
    for seed in range(runs):
        run = hpfin.walk_forward(hpfin.simulate_market(50, 2520, seed=seed, signal=0))
        plain = ttest_1samp(run.ic.dropna(), 0).pvalue
        p_values.append((run.summary["rank_ic_p"], run.summary["spread_p"], plain))
    for name, column in zip(
        ("rank IC", "spread", "plain t-test of the IC"), np.array(p_values).T, strict=True
    ):
        share, untested = np.mean(column < 0.05), np.isnan(column).sum()
        print(f"{name}: p < 0.05 in {share:.2%} of {runs:,} runs ({untested} had no p)")
