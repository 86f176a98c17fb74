"""Text as counts of stemmed words, in any script and with no download."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import scipy
from nltk.stem.snowball import SnowballStemmer
from nltk.tokenize import RegexpTokenizer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from pipelines._errors import InputError
from pipelines.datasets.counts import count_features
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import DIRECTIONS, Transformer
from pipelines.encoders.text.sentences import Text
from pipelines.encoders.text.weighting import LSA_DIMENSIONS, fit_tf_idf, lsa_directions
from pipelines.options.setup import Setup

# Thai, Lao, Myanmar, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff"


class WordCounter(Encoder):
    """Takes a `Text`, and counts its stemmed words. Its head gives their LSA, or with 0 directions their TF-IDF."""

    def __init__(self, language: str) -> None:
        self._language = language

    def encode(self, texts: Iterable[Text]) -> Features:
        terms = analyser(self._language)
        return count_features((Counter(terms(text.words)) for text in texts), "it has no words, or only the commonest")

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        weighting, count = train.shared(fit_tf_idf), setup.get(DIRECTIONS, LSA_DIMENSIONS)
        return [replace(weighting, directions=train.shared(lsa_directions)[:, :count])] if count else [weighting]


def with_word_counts(embedded: Features, texts: Sequence[Text], language: str) -> Features:
    """Put each text's word counts after its embedding, in one sparse row, for searches that fuse the two."""
    terms, width = analyser(language), embedded.vectors.shape[1]
    # The empty term, which sorts first and is dropped, keeps a text that has none but the commonest words.
    counted = count_features((Counter(["", *terms(text.words)]) for text in texts), "")
    sides = [scipy.sparse.csr_array(embedded.vectors), counted.vectors[:, 1:]]
    return replace(
        embedded,
        vectors=scipy.sparse.hstack(sides, format="csr", dtype=np.float32),
        blocks=[width, len(counted.names) - 1],
        names=[*(f"#{column}" for column in range(width)), *counted.names[1:]],
    )


@cache
def analyser(language: str) -> Callable[[str], Iterator[str]]:
    if language not in (*SnowballStemmer.languages, "none"):
        raise InputError(f"--language must be none or one of {', '.join(SnowballStemmer.languages)}; got {language!r}.")
    stem = str if language == "none" else cache(SnowballStemmer(language).stem)
    stop_words = ENGLISH_STOP_WORDS if language in ("english", "porter") else frozenset()
    # Python's \w lacks the combining marks, which are half the letters of Devanagari.
    marks = "".join(chr(code) for code in range(0x300, 0x3000) if unicodedata.category(chr(code))[0] == "M")
    spaced = RegexpTokenizer(rf"[^\W_{_UNSPACED}](?:[^\W_{_UNSPACED}]|[{marks}])+")
    unspaced = RegexpTokenizer(f"[{_UNSPACED}]+")

    def terms(text: str) -> Iterator[str]:
        text = unicodedata.normalize("NFKC", text).casefold()
        yield from (stem(word) for word in spaced.tokenize(text) if word not in stop_words)
        if text.isascii():
            return
        for run in unspaced.tokenize(text):
            yield from (run[start : start + 2] for start in range(len(run) - 1))
            yield from (character for character in run if character >= "\u3400" or len(run) == 1)

    return terms
