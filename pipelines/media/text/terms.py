"""Text as counts of stemmed words, in any script and with no download."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from nltk.stem.snowball import SnowballStemmer
from nltk.tokenize import RegexpTokenizer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.features import Features
from pipelines.media.counts import count_features

# Thai, Lao, Myanmar, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff"


def count_terms(texts: Sequence[str], language: str, track: Track) -> Features:
    terms = analyser(language)
    counted = (Counter(terms(text)) for text in (track(texts, "Counting words") if len(texts) > 1 else texts))
    return count_features(counted, "it has no words, or only the commonest")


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
