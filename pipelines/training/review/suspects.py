"""Labels that the other items dispute."""

from collections import Counter
from typing import NamedTuple

from mlcore import toolkit
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import REVIEWED
from pipelines.encoders.heads import DIRECTIONS
from pipelines.encoders.images.tuned import TUNED
from pipelines.labels.decisions import class_key
from pipelines.labels.tag_names import tag_key
from pipelines.options.setup import Setup
from pipelines.training.experiment import Experiment
from pipelines.training.suggestions import has_tags

_MOST_LABELS = 1000


class Suspect(NamedTuple):
    row: int
    label: str
    suspicion: float  # the estimated chance that the label is wrong
    suggested: str


def find_suspects(experiment: Experiment, setup: Setup) -> list[Suspect]:
    """Most doubtful first, and none that the user has confirmed.

    The items are compared before the learned metric, which has drawn each towards its own label, right or wrong.
    """
    examples = experiment.examples
    key = tag_key if has_tags(examples) else class_key
    uses = Counter(label for item in examples.items for label in item.labels)
    names = [label for label, _ in uses.most_common(_MOST_LABELS)]
    judged = set(names)
    indicators = tag_matrix([[label for label in item.labels if label in judged] for item in examples.items], names)
    _, X = experiment.encoder.fit_and_apply_head(examples.everything, Setup(setup | {DIRECTIONS: 0, TUNED: 0}))
    found = toolkit.find_disputes(X, indicators, examples.groups, exclusive=not has_tags(examples))

    confirmed = {(one.item, key(one.label)) for one in examples.dataset.decisions if one.accepted}
    rejected = {(one.item, key(one.label)) for one in examples.dataset.decisions if not one.accepted}
    suspects = []
    for row, code, chance, alternative in zip(*(column.tolist() for column in found), strict=True):
        item, label, other = examples.items[row], names[code], names[alternative]
        if item.split != REVIEWED and (item.id, key(label)) not in confirmed:
            is_offered = other not in item.labels and (item.id, key(other)) not in rejected
            suspects.append(Suspect(row, label, chance, other if is_offered else ""))
    return suspects
