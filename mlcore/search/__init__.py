"""Nearest neighbours in bounded memory."""

from mlcore.search.exact import highest_scores, nearest_neighbors

__all__ = ["highest_scores", "nearest_neighbors"]
