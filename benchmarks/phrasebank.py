"""Test accuracy on Financial PhraseBank's positive and negative sentences, as a mean over seeds.

python -m benchmarks.phrasebank FOLDER [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hpfin.text import SentimentClassifier, read_sentences


def cases(folder):
    """Each has its rows, and the groups that stay in one part: None for repeated sentences."""
    files = [Path(folder, f"Sentences_{name}Agree.txt") for name in ("All", "75")]
    rows = read_sentences(files).query("label != 'neutral'")
    return {
        "repeats split at random": (rows, np.arange(len(rows))),
        "repeats kept together": (rows, None),
        "repeats removed": (rows.drop_duplicates("text"), None),
    }


def ours(rows, groups, seed, refit=True):
    model = SentimentClassifier(seed=seed, refit=refit, device="cpu")
    return model.fit(rows["text"], rows["label"], groups).assessment_


def plain_pipeline(rows, parts):
    """Its test accuracy without a refit, and with one."""

    def fitted(strength, *names):
        model = LogisticRegression(
            C=strength, l1_ratio=1, solver="liblinear", max_iter=1000, random_state=0
        )
        own = rows[parts.isin(names)]
        return make_pipeline(CountVectorizer(ngram_range=(1, 2)), model).fit(
            own["text"], own["label"]
        )

    def accuracy(model, name):
        return model.score(rows["text"][parts == name], rows["label"][parts == name])

    best = max(
        np.geomspace(0.1, 100, 13), key=lambda own: accuracy(fitted(own, "train"), "validation")
    )
    return [
        accuracy(fitted(best, *names), "test") for names in (["train"], ["train", "validation"])
    ]


if __name__ == "__main__":
    table, seeds = {}, int(sys.argv[2]) if len(sys.argv) > 2 else 5
    for name, (rows, groups) in cases(sys.argv[1]).items():
        found = []
        for seed in range(seeds):
            runs = [ours(rows, groups, seed, refit) for refit in (False, True)]
            accuracies = [run.metrics.at["test", "accuracy"] for run in runs]
            found.append(accuracies + plain_pipeline(rows, runs[0].rows["part"]))
        table[name] = [
            len(rows),
            *100 * np.mean(found, axis=0),
            100 * np.std(found, axis=0, ddof=1)[1],
        ]
    columns = ["rows", "no refit", "hpfin", "plain, no refit", "plain", "hpfin's deviation"]
    print(pd.DataFrame.from_dict(table, orient="index", columns=columns).round(1).to_string())
