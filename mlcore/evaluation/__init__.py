"""Measures, group-aware splits and paired intervals."""

from mlcore.evaluation.intervals import Interval, paired_bootstrap
from mlcore.evaluation.splits import group_folds, merge_groups

__all__ = ["Interval", "group_folds", "merge_groups", "paired_bootstrap"]
