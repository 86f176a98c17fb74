"""Distances, samplers and the codec of model files."""

from mlcore.constraints.sampling import random_pairs, triplets_from_relevance
from mlcore.distances.euclidean import pairwise_euclidean, unit_rows
from mlcore.estimators.validation import row_hashes
from mlcore.evaluation.ranking import falling_order
from mlcore.evaluation.suspicion import find_disputes
from mlcore.persistence.codec import build_part, decode, encode

__all__ = [
    "build_part",
    "decode",
    "encode",
    "falling_order",
    "find_disputes",
    "pairwise_euclidean",
    "random_pairs",
    "row_hashes",
    "triplets_from_relevance",
    "unit_rows",
]
