"""The base of the methods that take no supervision."""

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from mlcore.constraints import Chunklets, Constraints, Pairs, Quadruplets, Relevance, Triplets
from mlcore.estimators.base import OneDomainLearner


class Unsupervised(OneDomainLearner):
    """`fit` ignores labels and constraints; `score` still judges by them."""

    _constraint_kinds = (Pairs, Triplets, Quadruplets, Chunklets, Relevance)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def _takes_supervision(self, y: ArrayLike | None, constraints: Constraints | None) -> bool:
        return False
