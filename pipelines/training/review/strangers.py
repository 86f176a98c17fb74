"""The unlabelled items for which no class should be suggested."""

import numpy as np
import scipy

from pipelines.encoders.heads import DIRECTIONS, Scaling, apply_steps
from pipelines.encoders.images.tuned import TUNED
from pipelines.media.medium import Medium
from pipelines.model.strangers import Boundary, nearest_distances
from pipelines.options.setup import Setup
from pipelines.training.experiment import Experiment
from pipelines.training.reading import Unlabelled
from pipelines.training.suggestions import has_tags

_MARGIN_AFTER_A_HEAD = Medium.stranger_margin


def find_strangers(experiment: Experiment, medium: Medium, unlabelled: Unlabelled, setup: Setup) -> dict[int, float]:
    """Return, by row, the chance of being of no class, for the items where that is likelier than not."""
    examples, features = experiment.examples, unlabelled.features
    if has_tags(examples) or not features.rows or features.windows is not None:
        return {}
    known, asked = (medium.plain_vectors(own, examples.recipe) for own in (examples.features, features))
    margin = medium.stranger_margin
    if known is None:
        steps, known = experiment.encoder.fit_and_apply_head(
            examples.everything, Setup(setup | {DIRECTIONS: 0, TUNED: 0})
        )
        asked, margin = apply_steps(steps, features.vectors), _MARGIN_AFTER_A_HEAD
        if examples.dataset.schema.features.names and not scipy.sparse.issparse(known):  # columns in any units
            known, asked = map(Scaling.to_unit_deviation(known).apply, (known, asked))
    boundary = Boundary.around(known, examples.groups, margin)
    chances = boundary.chances(nearest_distances(asked, known)) if boundary else np.zeros(len(features.rows))
    return {row: float(chance) for row, chance in zip(features.rows, chances, strict=True) if chance > 0.5}
