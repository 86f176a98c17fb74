"""A saved searcher's rankings for new queries."""

from collections.abc import Callable

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.model.gallery import Gallery
from pipelines.problems.retrieval.measures import DEPTH
from pipelines.training.problem import codes_in

_NAMES = {"average_precision": "MAP", "recall_at_1": "recall@1", "reciprocal_rank": "MRR", "ndcg": f"NDCG@{DEPTH}"}


def search_gallery(gallery: Gallery, queries: Subset, score: Callable[[Matrix], np.ndarray]) -> dict[str, np.ndarray]:
    """Return each query's measures. A query that the gallery has nothing relevant for scores 0, as it would in use."""
    is_judged, items = queries.examples.dataset.schema.judged, queries.items
    entry_of = {name: entry for entry, name in enumerate(gallery.ids)}
    codes = np.empty(0) if is_judged else codes_in(gallery.classes, queries)

    def measure(block: slice) -> dict[str, np.ndarray]:
        scores = np.array(score(queries.vectors[block]), float)
        if is_judged:
            grades = np.zeros(scores.shape)
            for row, item in enumerate(items[block]):
                for name in item.label.keys() & entry_of.keys():
                    grades[row, entry_of[name]] = item.label[name]
                scores[row, (gallery.digests == (item.digest or item.id)) & (grades[row] == 0)] = np.nan  # itself
        else:
            grades = codes[block, None] == gallery.labels
            scores[:, gallery.labels < 0] = np.nan  # whether these are relevant is not known
        return mlcore.evaluation.ranking_measures(grades, scores, k=DEPTH)

    parts = toolkit.map_blocks(measure, len(queries), max(2**20 // len(gallery), 1))
    return {name: np.nan_to_num(np.concatenate([part[key] for part in parts])) for key, name in _NAMES.items()}
