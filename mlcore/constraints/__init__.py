"""The kinds of supervision. They hold row numbers, and slice along with X."""

from mlcore.constraints.base import Constraints
from mlcore.constraints.chunklets import Chunklets
from mlcore.constraints.pairs import Pairs
from mlcore.constraints.relevance import Relevance
from mlcore.constraints.triplets import Quadruplets, Triplets

__all__ = ["Chunklets", "Constraints", "Pairs", "Quadruplets", "Relevance", "Triplets"]
