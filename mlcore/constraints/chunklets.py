"""Groups of rows that belong together, for certain or with some probability."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mlcore._typing import Matrix, Seed
from mlcore.constraints.base import Constraints
from mlcore.constraints.labels import Classes, encode_labels, is_missing
from mlcore.constraints.pairs import Pairs
from mlcore.constraints.topics import discover_topics


class Chunklets(Constraints):
    """Groups of rows that belong together, for certain or with some probability.

    Parameters
    ----------
    membership : array of shape (n_samples,) or (n_samples, n_chunklets)
        Either each row's chunklet id, where a negative number, NaN or None puts the row in no chunklet; or
        its probability of belonging to each chunklet, summing to 1, or to 0 for a row in none.
    negative_links : array of shape (m, 2), default=None
        Pairs of chunklets known to differ, by id or by column. Without them, `DCA` separates all chunklets.

    Attributes
    ----------
    memberships : ndarray or sparse matrix of shape (n_samples, n_chunklets)
        Sparse for ids, with a column for each id in sorted order.
    top_tags : list of lists of str, or None
        Each chunklet's heaviest tags, where `from_tags` made them.
    """

    def __init__(self, membership: ArrayLike, *, negative_links: ArrayLike | None = None) -> None:
        values = np.asarray(membership.toarray() if sparse.issparse(membership) else membership)  # type: ignore[union-attr]
        if values.ndim == 1:
            names, self.memberships = _indicators(values)
        elif values.ndim == 2:
            names = np.arange(values.shape[1])
            self.memberships = _check_probabilities(values)
        else:
            raise ValueError(f"Chunklets take ids (1-D) or probabilities (2-D); got shape {values.shape}.")
        super().__init__(len(values))
        self.negative_links = None if negative_links is None else _link_columns(negative_links, names)
        self.top_tags: list[list[str]] | None = None

    @classmethod
    def from_tags(
        cls,
        tag_lists: Iterable[Iterable[str]],
        n_chunklets: int | None = None,
        *,
        topic_model: str = "nmf",
        min_count: int = 2,
        random_state: Seed = 0,
    ) -> Self:
        """Discover soft chunklets: each row's distribution over the topics of its tags.

        Parameters
        ----------
        tag_lists : iterable of iterables of str
            Each row's tags. A row with no usable tag is in no chunklet.
        n_chunklets : int, default=None
            The number of topics, at most the number of tags. By default it grows with the data, up to 100.
        topic_model : {"nmf", "lda"}, default="nmf"
            Non-negative factorization of the idf-weighted tags, or latent Dirichlet allocation.
        min_count : int, default=2
            Tags on fewer rows are ignored: they link nothing.
        random_state : int, RandomState or None, default=0
            Seeds the topic model.
        """
        probabilities, top_tags = discover_topics(tag_lists, n_chunklets, topic_model, min_count, random_state)
        chunklets = cls(probabilities)
        chunklets.top_tags = top_tags
        return chunklets

    @property
    def n_chunklets(self) -> int:
        """The number of chunklets, those that slicing has emptied included."""
        return int(self.memberships.shape[1])

    @property
    def probabilities(self) -> np.ndarray:
        """The memberships as a dense array."""
        return self.memberships.toarray() if sparse.issparse(self.memberships) else self.memberships

    @property
    def assigned(self) -> np.ndarray:
        """A mask of the rows that are in some chunklet."""
        return self.memberships.sum(axis=1) > 0

    @property
    def n_constraints(self) -> int:
        return int(self.assigned.sum())

    def _take(self, rows: np.ndarray) -> Self:
        taken = copy.copy(self)
        taken.n_samples = len(rows)
        taken.memberships = self.memberships[rows]
        return taken


def as_chunklets(constraints: Constraints) -> Chunklets:
    """Read classes as chunklets, and pairs as the groups that similar pairs connect."""
    if isinstance(constraints, Chunklets):
        return constraints
    if isinstance(constraints, Classes):
        return Chunklets(constraints.codes)
    if not isinstance(constraints, Pairs) or constraints.similar is None:
        raise ValueError("Chunklets can be made from labels, or from pairs marked similar or dissimilar.")
    active = np.ones(constraints.n_constraints, bool) if constraints.weights is None else constraints.weights > 0
    similar = constraints.indices[active & constraints.similar]
    dissimilar = constraints.indices[active & ~constraints.similar]
    n = constraints.n_samples
    graph = sparse.coo_array((np.ones(len(similar)), similar.T), shape=(n, n))
    ids = connected_components(graph, directed=False)[1]
    links = ids[dissimilar]
    links = links[links[:, 0] != links[:, 1]]
    mentioned = np.isin(np.arange(n), constraints.indices[active])
    return Chunklets(np.where(mentioned, ids, -1), negative_links=links if len(links) else None)


def _indicators(ids: np.ndarray) -> tuple[np.ndarray, Matrix]:
    def in_chunklet(value: object) -> bool:
        return not (is_missing(value) or (isinstance(value, int | float | np.number) and value < 0))

    rows = np.flatnonzero([in_chunklet(value) for value in ids.tolist()])
    names, columns = encode_labels(ids[rows])
    return names, sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(ids), len(names)))


def _check_probabilities(values: np.ndarray) -> np.ndarray:
    probabilities = values.astype(np.float64)
    if not np.isfinite(probabilities).all() or (probabilities < 0).any():
        raise ValueError("Chunklet probabilities must be finite and not negative.")
    totals = probabilities.sum(axis=1)
    wrong = np.flatnonzero((totals != 0) & (np.abs(totals - 1) > 1e-3))
    if len(wrong):
        raise ValueError(
            "Each row of chunklet probabilities must sum to 1, or to 0 for a row in no chunklet; "
            f"row {wrong[0]} sums to {totals[wrong[0]]:.4g}."
        )
    probabilities /= np.where(totals > 0, totals, 1)[:, None]
    return probabilities


def _link_columns(links: ArrayLike, names: np.ndarray) -> np.ndarray | None:
    array = np.asarray(links)
    if array.size == 0:
        return None
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"negative_links must have shape (m, 2); got {array.shape}.")
    column_of = {name: column for column, name in enumerate(names.tolist())}
    try:
        columns = np.array([[column_of[name] for name in link] for link in array.tolist()])
    except KeyError as unknown:
        raise ValueError(f"negative_links names the chunklet {unknown}, which does not exist.") from None
    if (columns[:, 0] == columns[:, 1]).any():
        raise ValueError("negative_links sets a chunklet apart from itself.")
    return np.unique(np.sort(columns, axis=1), axis=0)
