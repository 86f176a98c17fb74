"""How often a model's suggested labels are right on held-out items, which turns their scores into probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.model.calibration import ChanceCurve, band_sizes, reliability
from pipelines.model.predictor import Predictor
from pipelines.training.metrics import Coverage, SuggestionFigures
from pipelines.training.results import HeldOutResults
from pipelines.training.splits import Split

_TAGS_SUGGESTED, _CLASSES_SUGGESTED = 5, 3
_THRESHOLDS = np.arange(0, 100, 5) / 100
_WANTED_PRECISIONS = (0.9, 0.8, 0.7, 0.6)
_LEAST_COVERAGE = 0.25
_LEAST_RECALL = 0.5
_FEW_CLASSES = 10
_SUGGESTIONS_A_BAND = 40


@dataclass(frozen=True, kw_only=True)
class Suggested(HeldOutResults):
    """(items, ranks) each. `score` is the predictor's own, or NaN where it has too few labels."""

    hits: np.ndarray
    are_probabilities: np.ndarray  # (folds,): whether the scores are so already


def has_tags(examples: Examples) -> bool:
    return not examples.items or isinstance(examples.items[0].label, list)  # only tags can do without examples


def n_suggested(examples: Examples) -> int:
    return _TAGS_SUGGESTED if has_tags(examples) else _CLASSES_SUGGESTED


def holds_out_classes(split: Split, examples: Examples) -> bool:
    """Return True if most test items are of classes that their training lacks."""
    if has_tags(examples):
        return False
    codes = examples.codes
    return np.concatenate([np.isin(codes[fold.test], codes[fold.train]) for fold in split.folds]).mean() < 0.5


def suggest_for_tests(predictor: Predictor, test: Subset) -> Suggested:
    count, names = n_suggested(test.examples), predictor.gallery.classes
    predictor = predictor.with_measurable_labels()
    scores, hits = np.full((len(test), count), np.nan), np.zeros((len(test), count), bool)
    for index, (item, ranked) in enumerate(zip(test.items, predictor.best_labels(test.vectors, count), strict=True)):
        for rank, (code, score) in enumerate(ranked):
            scores[index, rank], hits[index, rank] = score, names[code] in item.labels
    are_probabilities = np.array([predictor.scores_are_probabilities])
    return Suggested(rows=test.rows, score=scores, hits=hits, are_probabilities=are_probabilities)


def judge_suggestions(suggested: Suggested, examples: Examples) -> tuple[ChanceCurve, SuggestionFigures]:
    """Return the curve for the saved model. For the figures, each half of the groups gets the other half's curve."""

    def curve_of(chosen: np.ndarray) -> ChanceCurve:
        if suggested.are_probabilities.all():
            return ChanceCurve.identity()
        return ChanceCurve.fit(suggested.score[chosen].ravel(), suggested.hits[chosen].ravel())

    _, groups = np.unique(examples.groups[suggested.rows], return_inverse=True)
    in_first = np.random.default_rng(examples.seed).permutation(groups.max() + 1)[groups] % 2 == 0
    chances = np.where(in_first[:, None], curve_of(~in_first)(suggested.score), curve_of(in_first)(suggested.score))
    width = None if has_tags(examples) else 1  # an item gets one class
    chances, hits = chances[:, :width], suggested.hits[:, :width]
    curve = [_coverage_at(threshold, chances, hits) for threshold in _THRESHOLDS if (chances >= threshold).any()]
    scored = ~np.isnan(chances)
    n_bands = int(np.clip(scored.sum() // _SUGGESTIONS_A_BAND, 2, 10))
    codes, rarest = examples.codes[suggested.rows], _rarest_class(examples, suggested.rows)

    def recall_of_rarest(point: Coverage) -> float:
        return float(((chances >= point["threshold"]) & hits)[codes == rarest].mean()) if rarest >= 0 else 1.0

    figures: SuggestionFigures = {
        "recommended": _recommended(curve, recall_of_rarest),
        "curve": curve,
        "reliability": reliability(chances[scored], hits[scored], np.ones(scored.sum()), n_bands),
        "band_sizes": band_sizes(chances[scored], n_bands),
    }
    if rarest >= 0:
        figures["rarest"] = examples.classes[rarest], recall_of_rarest(figures["recommended"])
    return curve_of(np.ones(len(groups), bool)), figures


def _coverage_at(threshold: float, chances: np.ndarray, hits: np.ndarray) -> Coverage:
    made = chances >= threshold
    return {
        "threshold": float(threshold),
        "precision": float(hits[made].mean()),
        "coverage": float(made.any(axis=1).mean()),
    }


def _rarest_class(examples: Examples, rows: np.ndarray) -> int:
    """Return the rarest of a few classes, which is often the one that matters, or else -1."""
    codes, sizes = np.unique(examples.codes[rows], return_counts=True)
    return int(codes[sizes.argmin()]) if 1 < len(codes) <= _FEW_CLASSES else -1


def _recommended(curve: list[Coverage], recall_of_rarest: Callable[[Coverage], float]) -> Coverage:
    """The highest of some round precisions that serves a fair share of the items, and of the rarest class.

    That threshold is at least one half, or a suggestion that is likelier wrong than right would be recommended.
    """
    likely = [point for point in curve if point["threshold"] >= 0.5] or curve[-1:]
    for precision in _WANTED_PRECISIONS:
        for point in likely:
            if (
                point["precision"] >= precision
                and point["coverage"] >= _LEAST_COVERAGE
                and recall_of_rarest(point) >= _LEAST_RECALL
            ):
                return point
    return likely[0]
