"""Any kind of supervision as groups of rows that belong together, from which batches are drawn."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mlcore.constraints import Chunklets, Constraints, Pairs, Relevance
from mlcore.constraints.labels import Classes, Targets
from mlcore.constraints.triplets import RelativeComparisons
from mlcore.search import nearest_neighbors

_ROWS_A_GROUP = 4


class Links(NamedTuple):
    """Two rows are alike as far as they share groups. All others count as different."""

    groups: sparse.csr_array  # (rows, groups)
    foes: sparse.csr_array  # (rows, rows): those that are said to differ, and so are worth having in one batch

    @classmethod
    def of(cls, supervision: Constraints) -> Self:
        n_rows, alike, unlike = supervision.n_samples, None, np.empty((0, 2), int)
        if isinstance(supervision, Classes):
            groups = _marked(
                np.column_stack([np.arange(n_rows), supervision.codes]), (n_rows, supervision.codes.max() + 1)
            )
        elif isinstance(supervision, Chunklets):
            groups = sparse.csr_array(supervision.memberships)
        elif isinstance(supervision, Targets):
            alike = nearest_neighbors(supervision.values, supervision.values, k=min(_ROWS_A_GROUP, n_rows))[1]
        elif isinstance(supervision, Pairs):
            distances, similar = supervision.distances, supervision.similar
            if similar is None:
                assert distances is not None
                similar = distances <= np.median(distances)
            alike, unlike = supervision.indices[similar], supervision.indices[~similar]
        elif isinstance(supervision, Relevance):
            pairs = np.column_stack([supervision.queries, supervision.items])
            alike, unlike = pairs[supervision.grades > 0], pairs[supervision.grades == 0]
        else:
            assert isinstance(supervision, RelativeComparisons)
            alike, unlike = supervision._near_and_far()
        if alike is not None:
            places = np.column_stack([alike.ravel(), np.arange(alike.size) // alike.shape[1]])
            groups = _marked(places, (n_rows, len(alike)))
        return cls(groups, _marked(np.vstack([unlike, unlike[:, ::-1]]), (n_rows, n_rows)))

    def among(self, rows: np.ndarray) -> Self:
        return type(self)(self.groups[rows], self.foes[rows][:, rows])

    def likeness(self, rows: np.ndarray) -> np.ndarray:
        own = self.groups[rows]
        return (own @ own.T).toarray() * (self.foes[rows][:, rows].toarray() == 0)


class Sampler:
    """A batch has a few rows of each of several groups. A larger group is drawn somewhat more often."""

    def __init__(self, links: Links, size: int) -> None:
        self._members, self._foes, self._size = links.groups.T.tocsr(), links.foes, size
        self._members.eliminate_zeros()
        sizes = np.diff(self._members.indptr)
        if not (sizes > 1).any():
            raise ValueError("No two training rows belong together, so there is nothing to learn from.")
        odds = np.sqrt(self._members.sum(axis=1)) * (sizes > 1)
        self._odds = odds / odds.sum()

    def draw(self, random: np.random.Generator) -> np.ndarray:
        n_groups = min(self._size, int(np.count_nonzero(self._odds)))
        groups = random.choice(len(self._odds), n_groups, replace=False, p=self._odds)
        share, rows = max(_ROWS_A_GROUP, self._size // n_groups), dict[int, None]()
        for group in groups:
            members = self._members[[group]]
            odds = members.data / members.data.sum()
            drawn = random.choice(members.indices, min(share, len(odds)), replace=False, p=odds)
            rows |= dict.fromkeys([*drawn, *random.permutation(self._foes[drawn].indices)[:1]])
            if len(rows) >= self._size:
                break
        return np.array(list(rows)[: self._size])


def _marked(places: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(places)), tuple(places.T)), shape=shape)
