"""Names a cluster by the frequent, distinctive n-grams in the titles of its photos' pages."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain

from foodcurate.core.classes import split_words

MAX_NGRAM_LENGTH = 4
MIN_TITLE_COUNT = 3
MIN_SUPPORT = 0.4  # Fraction of the cluster's titles.
MIN_RELATIVE_FREQUENCY = 0.7  # Relative to the cluster's most frequent distinctive n-gram.
MIN_LIFT = 3  # Over the other clusters' titles. A site's name occurs in all clusters; a dish's does not.
STOP_WORDS = set(
    split_words("""
    a an and at authentic best classic delicious easy for from healthy home homemade how image img in instant
    make my of perfect photo quick recipe recipes restaurant simple step style the to video with
""")
)


def extract_ngrams(title: str) -> set[str]:
    """Return the n-grams of `title` that neither start nor end with a stop word or a number."""
    tokens = split_words(title)[:40]
    boundaries = [index for index, word in enumerate(tokens) if word not in STOP_WORDS and not word.isdigit()]
    return {
        " ".join(tokens[first : last + 1])
        for offset, first in enumerate(boundaries)
        for last in boundaries[offset : offset + MAX_NGRAM_LENGTH]
        if last - first < MAX_NGRAM_LENGTH
    }


def count_ngrams(titles: Iterable[str]) -> Counter[str]:
    """Return the number of `titles` that contain each n-gram."""
    return Counter(chain.from_iterable(map(extract_ngrams, titles)))


def infer_cluster_name(titles: Collection[str], corpus_counts: Counter[str], corpus_size: int) -> str | None:
    """Return the longest n-gram that is frequent in `titles` and rare in other titles, or None.

    `corpus_counts` is `count_ngrams` of all `corpus_size` titles, including these.
    """
    other_title_count = corpus_size - len(titles)
    distinctive_counts = {
        ngram: count
        for ngram, count in count_ngrams(titles).items()
        if count >= max(MIN_TITLE_COUNT, MIN_SUPPORT * len(titles))
        and count / len(titles) * other_title_count >= MIN_LIFT * (corpus_counts[ngram] - count)
    }
    min_count = MIN_RELATIVE_FREQUENCY * max(distinctive_counts.values(), default=0)
    return max(
        (ngram for ngram, count in distinctive_counts.items() if count >= min_count),
        key=lambda ngram: (ngram.count(" "), distinctive_counts[ngram], ngram),
        default=None,
    )
