"""What would flatter the figures on documents: near copies, and a header that names the class."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy

from pipelines.datasets.dataset import Dataset, Item
from pipelines.media.copies import mark_copies

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+")  # Chinese and Japanese put no spaces between words
_HEADER_LINE = re.compile(r"([A-Za-z][\w-]{0,40}):[ \t]+(.*)\n")
_CHARACTERS_COMPARED = 10_000
_LEAST_OVERLAP = 0.6
_FEWEST_SHARED = 3  # phrases of three words
_FEWEST_QUOTED = 8  # such phrases, for a text that lies within a much longer one
_MOST_COPIES = (5, 50)  # a tenth of the texts, within these bounds. A phrase in more of them is a formula
_ROWS_AT_ONCE = 2000


def mark_near_copies(items: Sequence[Item]) -> None:
    """Keep a text together with those that forward it, quote most of it, or change a few of its words."""
    items = [item for item in items if item.digest]
    if len(items) < 2:
        return
    phrases = _phrase_matrix([item.content for item in items])
    sizes = np.diff(phrases.indptr)
    by_phrase = phrases.T.tocsr()
    pairs = []
    for start in range(0, len(items), _ROWS_AT_ONCE):
        shared = (phrases[start : start + _ROWS_AT_ONCE] @ by_phrase).tocoo()
        first, second, counts = shared.row + start, shared.col, shared.data
        are_alike = (counts >= _FEWEST_SHARED) & (counts >= _LEAST_OVERLAP * np.maximum(sizes[first], sizes[second]))
        is_quoted = (counts >= _FEWEST_QUOTED) & (counts >= _LEAST_OVERLAP * np.minimum(sizes[first], sizes[second]))
        pairs.append(np.stack([first, second])[:, are_alike | is_quoted])
    links = np.hstack(pairs)
    graph = scipy.sparse.coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(items), len(items)))
    mark_copies(items, scipy.sparse.csgraph.connected_components(graph, directed=False)[1])


def remove_telling_headers(dataset: Dataset) -> None:
    """Take out a header line, such as "Newsgroups: sci.med", that names its class in most documents."""
    labelled = [item for item in dataset.items if isinstance(item.label, str) and item.content]
    telling = Counter(
        field
        for item in labelled
        for field in {line[1] for line in _header_lines(item.content) if _names(line[2], item.label)}
    )
    fields = sorted(field for field, count in telling.items() if count > 0.8 * len(labelled))
    if not fields:
        return
    for item in dataset.items:
        for line in reversed(_header_lines(item.content or "")):
            if line[1] in telling and (line[1] in fields or (item.label and _names(line[2], item.label))):
                item.content = item.content[: line.start()] + item.content[line.end() :]
    dataset.cautions.append(f"Header lines that name the class were left out of the documents: {', '.join(fields)}.")


def _header_lines(text: str) -> list[re.Match[str]]:
    lines, position = [], 0
    while line := _HEADER_LINE.match(text, position):
        lines.append(line)
        position = line.end()
    return lines


def _names(value: str, label: str) -> bool:
    return bool(re.search(rf"(^|[\s,;:]){re.escape(label)}($|[\s,;:])", value, re.IGNORECASE))


def _phrase_matrix(texts: Sequence[str]) -> "scipy.sparse.csr_array":
    """Return (texts, phrases), with 1 where a text has a phrase of three words that is no common formula."""
    hashed = [_phrases(text) for text in texts]
    _, columns, uses = np.unique(np.concatenate(hashed), return_inverse=True, return_counts=True)
    rows = np.repeat(np.arange(len(texts)), list(map(len, hashed)))
    is_rare = uses[columns] <= np.clip(len(texts) // 10, *_MOST_COPIES)
    entries = (np.ones(is_rare.sum(), np.int32), (rows[is_rare], columns[is_rare]))
    return scipy.sparse.csr_array(entries, shape=(len(texts), max(len(uses), 1)))


def _phrases(text: str) -> np.ndarray:
    words = np.array(list(map(_hash_of, _WORD.findall(text[:_CHARACTERS_COMPARED].casefold()))), np.uint64)
    return np.unique((words[:-2] << 32) ^ (words[1:-1] << 16) ^ words[2:])


@lru_cache(maxsize=2**16)
def _hash_of(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))
