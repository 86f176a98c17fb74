"""Topic models that turn noisy tags into soft memberships."""

import warnings
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning

from mlcore._checks import check_choice, check_number
from mlcore._parallel import own_threads
from mlcore._typing import Matrix, Seed

_FEW_TAGS = 50  # for which a second start costs next to nothing
_TAGS_SHOWN = 6


def discover_topics(
    tag_lists: Iterable[Iterable[str]], n_topics: int | None, model: str, min_count: int, seed: Seed
) -> tuple[np.ndarray, list[list[str]]]:
    """Return each row's topic distribution and each topic's heaviest tags."""
    check_number("n_chunklets", n_topics, 1, whole=True, also=(None,))
    check_number("min_count", min_count, 1, whole=True)
    check_choice("topic_model", model, ("nmf", "lda"))
    vocabulary, counts = _count_tags(tag_lists, min_count)
    tagged = counts.sum(axis=1).A1 > 0
    if n_topics is None:
        n_topics = int(np.clip(round(1.5 * np.sqrt(tagged.sum())), 2, 100))
    n_topics = min(n_topics, len(vocabulary), int(tagged.sum()))
    fit_topics = _fit_nmf if model == "nmf" else _fit_lda
    weights, topics = fit_topics(counts[tagged], n_topics, seed)

    used = np.flatnonzero(weights.sum(axis=0) > 0)
    probabilities = np.zeros((len(tagged), len(used)))
    probabilities[tagged] = weights[:, used] / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    heaviest = np.argsort(-topics[used], axis=1, kind="stable")[:, :_TAGS_SHOWN]
    top_tags = [
        [vocabulary[tag] for tag in tags if topic[tag] >= 0.05 * topic.max()]
        for topic, tags in zip(topics[used], heaviest, strict=True)
    ]
    return probabilities, top_tags


def _count_tags(tag_lists: Iterable[Iterable[str]], min_count: int) -> tuple[list[str], Matrix]:
    rows = []
    for row, tags in enumerate(tag_lists):
        if isinstance(tags, str) or not isinstance(tags, Iterable | None):
            raise ValueError(f"Row {row} is {tags!r}, not a list of tags. Split text into tags first.")
        rows.append(set() if tags is None else {str(tag) for tag in tags})
    uses = Counter(tag for tags in rows for tag in tags)
    shared = {tag for tag, count in uses.items() if count >= min_count}
    if not shared:
        raise ValueError(f"No tag is on {min_count} rows or more, so there are no chunklets to discover.")
    from sklearn.preprocessing import MultiLabelBinarizer

    binarizer = MultiLabelBinarizer(classes=sorted(shared), sparse_output=True)
    counts = binarizer.fit_transform(tags & shared for tags in rows)
    return sorted(shared), csr_matrix(counts, dtype=np.float64).sorted_indices()


def _fit_nmf(counts: Matrix, n_topics: int, seed: Seed) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.decomposition import NMF
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize

    weighted = TfidfTransformer().fit_transform(counts)
    with warnings.catch_warnings(), own_threads():  # its products are too small to share
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", RuntimeWarning)  # the start divides by 0 on topics past the rank
        # The SVD start is close, and later sweeps move the memberships far less than the tags' noise does.
        model = NMF(n_topics, init="nndsvd", max_iter=25, tol=1e-3, random_state=seed)
        weights = model.fit_transform(weighted)
        # Equally common tags tie in the SVD, whose vectors then mix them, and that start can leave out whole topics.
        if counts.shape[1] <= _FEW_TAGS and model.reconstruction_err_ > 1e-3:
            other = NMF(n_topics, init="random", tol=1e-3, random_state=seed)
            other_weights = other.fit_transform(weighted)
            if other.reconstruction_err_ < model.reconstruction_err_ / 2:
                model, weights = other, other_weights
    # Each topic's scale is arbitrary; unit length makes the weights of a row comparable.
    topics, lengths = normalize(model.components_, return_norm=True)
    return np.where(topics.any(axis=1), weights * lengths, 0), topics


def _fit_lda(counts: Matrix, n_topics: int, seed: Seed) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(n_topics, max_iter=20, random_state=seed)
    return model.fit_transform(counts), model.components_
