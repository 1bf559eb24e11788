"""Text with a realistic vocabulary, made on the spot."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LETTERS = np.array(list("etaoinshrdlcumwfgypbvkjxqz"))
ENDINGS = ["", "", "", "s", "ed", "ing", "ly", "ation", "er", "é"]


def newswire(megabytes, words_a_document=300, seed=0):
    """An Arrow column of prose. Words follow Zipf's law with a steeper tail, as English does.

    50 MB has about 200,000 distinct words. Rarer ones are longer; a tenth have a capital, and
    some are numbers or are followed by punctuation. Words are drawn independently, so there are
    more distinct bigrams than in real text.
    """
    random, size = np.random.default_rng(seed), 500_000
    ranks = np.arange(1, size + 1)
    lengths = np.clip(1.2 + 0.55 * np.log(ranks) + random.normal(0, 1, size), 1, 12).astype(int)
    shares = 1 / (np.arange(26) + 3)
    letters = "".join(random.choice(LETTERS, lengths.sum(), p=shares / shares.sum()))
    endings = np.where(ranks > 100, random.choice(ENDINGS, size), "")
    words = [
        letters[stop - length : stop] + ending
        for stop, length, ending in zip(
            lengths.cumsum().tolist(), lengths.tolist(), endings.tolist(), strict=True
        )
    ]
    words[50::40] = [f"{value:.1f}" for value in random.lognormal(4, 2, len(words[50::40]))]
    forms = pa.array(
        [*words, *map(str.title, words), *(w + "," for w in words), *(w + "." for w in words)],
        pa.large_string(),
    )
    weights = 1 / ((ranks + 2) * (1 + ranks / 15_000) ** 0.8)
    # Drawing from a long table is much quicker than from the distribution.
    table = np.searchsorted(weights.cumsum() / weights.sum(), (np.arange(2**24) + 0.5) / 2**24)
    table = (table + size * random.choice(4, len(table), p=[0.8, 0.1, 0.05, 0.05])).astype(np.int32)
    bytes_a_word = 1 + pc.binary_length(forms).to_numpy()[table].mean()
    count = int(megabytes * 1e6 / bytes_a_word / words_a_document)
    sizes = random.gamma(2, words_a_document / 2, count).astype(np.int64)
    parts = []
    for own in np.array_split(sizes, 1 + megabytes // 20):
        tokens = forms.take(table[random.integers(len(table), size=own.sum())])
        lists = pa.LargeListArray.from_arrays(np.append(0, own.cumsum()), tokens)
        parts.append(pc.binary_join(lists, pa.scalar(" ", pa.large_string())))
    return pa.concat_arrays(parts)
