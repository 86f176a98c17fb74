"""A table whose column of classes is still empty, or nearly so."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Scaling
from pipelines.encoders.tables.encoding import Encoding
from pipelines.io.text import counted
from pipelines.labels.classes import Classes, has_enough_classes, settle_classes, unify_labels
from pipelines.labels.corrections import for_review
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.problems.classification import Classification
from pipelines.problems.classification.cases import CaseClassifier
from pipelines.problems.classification.classifiers import Classifier
from pipelines.training.candidates import Candidate
from pipelines.training.problem import Unmeasured
from pipelines.training.review.pool import joined
from pipelines.training.splits import FEWEST_ITEMS
from pipelines.training.unmeasured import advice_on_labels

_WIDTH = 0.1  # of the vote, as a share of the rows' spread


@dataclass(frozen=True, kw_only=True)
class RowClasses(Classes):
    """Too few classes are a start only where most rows have none. Elsewhere the wrong column was probably named."""

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        dataset = for_review(dataset, reading)
        dataset.notes += unify_labels(dataset.items)
        sizes = Counter(item.label for item in dataset.items)
        is_enough = sizes.total() >= FEWEST_ITEMS and has_enough_classes(sizes.values())
        if is_enough or not dataset.unlabelled or len(dataset.unlabelled.items) <= sizes.total():
            return settle_classes(dataset, data)
        return replace(dataset, unlearnable="Too few rows have a class to hold any out.")


@dataclass(frozen=True, kw_only=True)
class RowClassification(Classification):
    def fit_unmeasured(
        self, candidate: Candidate, examples: Examples, unlabelled: Examples, encoder: Encoder
    ) -> Classifier:
        """All the rows set the columns' scales, and the labelled ones vote."""
        rows = joined(examples, unlabelled) if unlabelled.items else examples
        without_labels = replace(rows.dataset, items=[replace(item, label=None) for item in rows.items])
        steps, X = encoder.fit_and_apply_head(replace(rows, dataset=without_labels).everything, candidate.setup)
        sources = Space(steps).by_column(rows.vectors)[1][Space(steps).step(Encoding).sources]
        # Each of the user's columns counts alike, however many numbers its categories or its words become.
        variances = np.where(np.ptp(X, axis=0) > 0, X.var(axis=0), 0)
        scaling = Scaling(np.where(variances > 0, np.bincount(sources, variances)[sources], np.inf) ** -0.5)
        points = scaling.apply(X)
        gallery = Gallery.of(examples.everything, points[: len(examples.items)])
        spread = float(points.var(axis=0).sum()) ** 0.5
        return CaseClassifier(space=Space([*steps, scaling]), gallery=gallery, width=_WIDTH * (spread or 1))

    def explain_unmeasured(self, predictor: Classifier, examples: Examples, items: str) -> Unmeasured:
        if not examples.items:
            return Unmeasured("No row has a class yet.", "The review asks for those that teach most, under Label next.")
        basis = f"Classes are suggested by a vote of your {counted(len(examples.items), 'labelled row')}."
        return Unmeasured(basis, advice_on_labels(examples, items, "label") + " Each class needs several.")
