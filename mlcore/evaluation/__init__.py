"""Measures, group-aware splits and paired intervals."""

from mlcore.evaluation.classification import equal_error_rate, knn_accuracy, roc_auc
from mlcore.evaluation.intervals import Interval, paired_bootstrap
from mlcore.evaluation.ranking import (
    map_at_r,
    mean_average_precision,
    mean_reciprocal_rank,
    ndcg,
    precision_at_k,
    r_precision,
    ranking_measures,
    recall_at_1,
    recall_at_k,
    retrieval_measures,
)
from mlcore.evaluation.splits import group_folds, merge_groups
from mlcore.evaluation.suspicion import label_suspicion

__all__ = [
    "Interval",
    "equal_error_rate",
    "group_folds",
    "knn_accuracy",
    "label_suspicion",
    "map_at_r",
    "mean_average_precision",
    "mean_reciprocal_rank",
    "merge_groups",
    "ndcg",
    "paired_bootstrap",
    "precision_at_k",
    "r_precision",
    "ranking_measures",
    "recall_at_1",
    "recall_at_k",
    "retrieval_measures",
    "roc_auc",
]
