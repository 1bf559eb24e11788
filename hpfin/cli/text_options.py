"""The options of the commands that read text. One that is not given takes the library's default."""

from typing import Any

from hpfin.cli.options import READING, take_given, whole_numbers
from hpfin.cli.study_options import number_or_word, several

TEXT_READING: dict[str, dict[str, Any]] = {
    name: READING[name] for name in ("columns", "separator", "encoding")
}
COUNTING: dict[str, dict[str, Any]] = {
    "cleanse": {"type": bool, "help": "Financial cleansing.  [default: True]"},
    "lowercase": {"type": bool, "help": "Put words in lower case.  [default: True]"},
    "numbers": {"help": "drop or tag.  [default: drop]"},
    "stemmer": {"help": "porter, porter2 or none.  [default: porter]"},
    "stop_words": {"metavar": "english|none|A,B,...", "help": "Words to leave out."},
    "ngram_range": {
        "type": whole_numbers,
        "metavar": "N,N",
        "help": "Fewest and most words a term.",
    },
}
PRUNING: dict[str, dict[str, Any]] = {
    "min_df": {
        "type": number_or_word,
        "metavar": "N|SHARE",
        "help": "Fewest documents.  [default: 2]",
    },
    "max_df": {
        "type": number_or_word,
        "metavar": "N|SHARE",
        "help": "Most documents a term is in.",
    },
    "percentiles": {
        "type": several,
        "metavar": "X,X",
        "help": "Of terms' counts, to keep between.",
    },
    "min_length": {"type": int, "help": "Fewest characters a word."},
    "max_length": {"type": int, "help": "Most characters a word."},
    "max_features": {"type": int, "help": "Keep only so many terms."},
    "select_by": {"help": "count, chi_square or mutual_information.  [default: count]"},
    "weighting": {"help": "count, binary, tf or tfidf.  [default: binary]"},
}


def counter_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of ``TermCounter``, and return those that were given."""
    given = take_given(options, [name for name in COUNTING | PRUNING if name in options])
    for name in given.keys() & {"stemmer", "stop_words"}:
        word = given[name].strip().lower()
        if word == "none":
            given[name] = None
        elif name == "stop_words" and word != "english":
            given[name] = [own.strip() for own in word.split(",")]
    if lengths := given.get("ngram_range"):
        given["ngram_range"] = (lengths[0], lengths[-1])
    return given
