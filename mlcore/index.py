"""A gallery that answers nearest-neighbour queries under a learned metric."""

import os
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state

from mlcore import persistence
from mlcore._checks import check_choice, check_number, embeds_both_sides
from mlcore._parameters import with_parameters
from mlcore._storable import storable
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.search.exact import highest_scores, nearest_neighbors
from mlcore.search.graph import Graph
from mlcore.search.hashing import HashTables

if TYPE_CHECKING:
    from sklearn.neighbors import BallTree

KINDS = ("exact", "lsh", "ball_tree", "hnsw")


@storable("ExactPoints")
@dataclass(frozen=True, eq=False)
class ExactPoints:
    """The two exact kinds."""

    points: np.ndarray
    by_tree: bool

    def plus(self, points: np.ndarray) -> "ExactPoints":
        return ExactPoints(np.vstack([self.points, points]), self.by_tree)

    def search(self, queries: np.ndarray, k: int, n_candidates: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not self.by_tree:
            distances, found = nearest_neighbors(self.points, queries, k=k)
            return distances, found, np.full(len(queries), len(self.points))
        self._tree.reset_n_calls()
        distances, found = self._tree.query(queries, k)
        return distances, found, np.full(len(queries), self._tree.get_n_calls() / len(queries))

    @cached_property
    def _tree(self) -> "BallTree":
        from sklearn.neighbors import BallTree

        return BallTree(self.points)


@with_parameters
class NeighborIndex(BaseEstimator):
    """Nearest neighbours in a gallery under a fitted metric, exactly or approximately.

    If the metric is an online one, the index notices that it has moved and indexes the gallery again before it answers.

    Parameters
    ----------
    metric : fitted estimator or None, default=None
        The metric, which is used as it is and not cloned. None is the Euclidean distance. A metric without `transform`
        can only be searched exactly.
    kind : {"exact", "lsh", "ball_tree", "hnsw"}, default="exact"
        Matrix products; hashing by sign(rᵀGx), or by sign(rᵀGφ(x)) for a kernelized metric [1]_; scikit-learn's ball
        tree, which is exact and pays below some 15 dimensions; or faiss's graph, which needs the extra `faiss`. The two
        approximate kinds work in float32.
    n_candidates : int or None, default=None
        The effort of an approximate search: more is slower and finds more. For "lsh" it is how many rows a query is
        compared with, and None is 8√n. For "hnsw" it is the length of the search's queue, and None is 64. It may be
        changed after building.
    n_tables : int, default=24
        The number of hash tables, for "lsh".
    random_state : int, RandomState instance or None, default=0
        Seeds the hash functions, for "lsh".

    Attributes
    ----------
    n_items_ : int
        The number of rows in the gallery.
    searched_share_ : float
        The mean share of the gallery that the last queries were compared with. `query` sets it.

    References
    ----------
    .. [1] "Fast image search for learned metrics", P. Jain, B. Kulis and K. Grauman, CVPR 2008.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LDA, NeighborIndex
    >>> X, y = load_wine(return_X_y=True)
    >>> gallery, labels = X[::2], y[::2]
    >>> index = NeighborIndex(LDA(random_state=0).fit(gallery, labels)).build(gallery)
    >>> distances, rows = index.query(X[[5, 175]], k=3)  # of classes 0 and 2
    >>> labels[rows].tolist()
    [[0, 0, 0], [2, 2, 2]]
    """

    metric: Any = None
    kind: str = "exact"
    _: KW_ONLY
    n_candidates: int | None = None
    n_tables: int = 24
    random_state: Seed = 0

    def build(self, X: MatrixLike) -> Self:
        """Make the rows of X the gallery, numbered from 0."""
        check_choice("kind", self.kind, KINDS)
        check_number("n_tables", self.n_tables, 1, whole=True)
        if self.metric is not None and not hasattr(self.metric, "pairwise_scores"):
            raise ValueError(f"metric must be one of mlcore's methods, or None; got {self.metric!r}.")
        if not self._embeds and self.kind != "exact":
            name = type(self.metric).__name__
            raise ValueError(f"{name} has no embedding for both sides, so only kind='exact' can search it.")
        rows = self._checked(X)
        self._store: ExactPoints | HashTables | Graph | None
        self.n_items_: int
        self._kept = rows.copy() if not self._embeds or hasattr(self.metric, "partial_fit") else None
        self._seed = check_random_state(self.random_state).randint(2**31)
        self._index_rows(rows)
        return self

    def add(self, X: MatrixLike) -> Self:
        """Append rows to the gallery, or start one. Adding many at once is much faster than one by one."""
        if not hasattr(self, "n_items_"):
            return self.build(X)
        rows = self._checked(X, like_gallery=True)
        self._follow_metric()
        if self._store is not None:
            self._store = self._store.plus(self._embedded(rows))
        if self._kept is not None:
            if sparse.issparse(self._kept) or sparse.issparse(rows):
                self._kept = sparse.vstack([self._kept, rows], "csr")
            else:
                self._kept = np.vstack([self._kept, rows])
        self.n_items_ += rows.shape[0]
        return self

    def query(self, X: MatrixLike, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and gallery row numbers of shape (len(X), k), nearest first.

        For a metric without an embedding, the distances are its negated scores.
        """
        rows = self._checked(X, like_gallery=True)
        check_number("k", k, 1, self.n_items_, whole=True)
        check_number("n_candidates", self.n_candidates, 1, whole=True, also=(None,))
        self._follow_metric()
        if self._store is None:
            scores, found = highest_scores(self.metric._scores, self._kept, rows, k=k)
            self.searched_share_ = 1.0
            return -scores, found
        queries = self._embedded(rows)
        default_candidates = 64 if self.kind == "hnsw" else int(8 * self.n_items_**0.5)
        n_candidates = max(self.n_candidates or default_candidates, k)
        distances, found, compared = self._store.search(queries, k, n_candidates)
        short = (found < 0).any(axis=1)  # queries for which the approximate search found fewer than k
        if short.any():
            distances[short], found[short] = nearest_neighbors(self._store.points, queries[short], k=k)
            compared[short] = self.n_items_
        self.searched_share_ = min(float(compared.mean()) / self.n_items_, 1.0)
        return distances, found

    def refresh(self) -> Self:
        """Index the gallery again under the metric as it is now. `query` and `add` do this when they need to."""
        if self._kept is None:
            raise ValueError(
                "The metric has changed, and only an online metric's index keeps its rows. Build it again."
            )
        self._index_rows(self._kept)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index and its metric to one file, as `mlcore.save` does."""
        persistence.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, custom_objects: dict[str, Any] | None = None) -> Self:
        """Read what `save` wrote, as `mlcore.load` does."""
        index = persistence.load(path, custom_objects=custom_objects)
        if not isinstance(index, cls):
            raise ValueError(f"{path} holds a {type(index).__name__}, not an index.")
        return index

    @property
    def _embeds(self) -> bool:
        return self.metric is None or embeds_both_sides(self.metric)

    def _checked(self, X: MatrixLike, *, like_gallery: bool = False) -> Matrix:
        if like_gallery and not hasattr(self, "n_items_"):
            raise ValueError("The index is empty: call build first.")
        if self.metric is not None and hasattr(X, "columns"):
            self.metric.pairwise_scores(X[:1])  # checks the names
        rows = check_array(X, accept_sparse=False if self.metric is None else "csr", dtype=(np.float64, np.float32))
        if like_gallery and self.metric is None and rows.shape[1] != self._witnesses.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns and the gallery has {self._witnesses.shape[1]}.")
        return rows

    def _embedded(self, rows: Matrix) -> np.ndarray:
        points = rows if self.metric is None else self.metric._embedding(rows)
        return np.array(points, np.float32 if self.kind in ("lsh", "hnsw") else None, order="C")

    def _index_rows(self, rows: Matrix) -> None:
        self._store = None
        self._witnesses = rows[:4].copy()
        if self._embeds:
            points = self._embedded(rows)
            self._witnessed = self._embedded(self._witnesses)
            if self.kind == "lsh":
                self._store = HashTables(points, self.n_tables, self._seed)
            elif self.kind == "hnsw":
                self._store = Graph.of(points)
            else:
                self._store = ExactPoints(points, by_tree=self.kind == "ball_tree")
        else:
            self.metric._scores(self._witnesses, self._witnesses)  # an unfitted metric, or the wrong columns, fail here
        self.n_items_ = rows.shape[0]

    def _follow_metric(self) -> None:
        """Refresh if the first few rows (`_witnesses`) are not embedded as they were when indexed (`_witnessed`)."""
        if self._store is None:
            return
        now = self._embedded(self._witnesses)
        if now.shape != self._witnessed.shape or np.abs(now - self._witnessed).max() > 1e-6 * np.abs(now).max():
            self.refresh()
