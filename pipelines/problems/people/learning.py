"""What the decisions teach the grouping: its threshold, and a metric where that validates better."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.examples import Examples
from pipelines.encoders.encoder import Encoder
from pipelines.model.space import Space
from pipelines.options.setup import Setup
from pipelines.problems.people.linkage import Ties, must_link
from pipelines.training.candidates import Candidate
from pipelines.training.fitting import CannotFit, fitting

# Under which groups are merged. Each is 11/12 of the distance under which its makers call two faces one person's.
_THRESHOLDS = {"dlib": 0.55, "sface": 1.034}
_RANGE = (0.75, 12 / 11)  # within which decisions may move it, as multiples of the usual one
# The errors that a move by its own size must mend: towards the usual one, and away from it. Users correct the few
# look-alikes and pass over the many groups that are right, so their decisions overstate how poor it is.
_ERRORS_TO_RETURN, _ERRORS_TO_DEPART = 5, 100
_MOST_ERRORS_A_PERSON = 3
_SHARE_OF_MATCHES = 0.01  # among all pairs, which sets the threshold of other features
_MOST_FACES, _MOST_FACES_A_PERSON = 1500, 30
_FEWEST_PEOPLE = 6
_LEAST_GAIN = 0.005  # in average precision, on each half of the people


class Likeness(NamedTuple):
    """How faces are compared, and under which distance their groups are merged."""

    method: str
    space: Space
    threshold: float
    usual: float  # the threshold that suits these features as a rule


def unlearned_likeness(examples: Examples, encoder: Encoder, threshold: float | None) -> Likeness:
    space = Space(encoder.fit_head(examples.everything, Setup({})))
    usual = _THRESHOLDS.get(examples.recipe.get("network", ""))
    if usual is None:
        some = np.random.default_rng(examples.seed).permutation(examples.vectors.shape[0])[:_MOST_FACES]
        distances = scipy.spatial.distance.pdist(space.embed(examples.vectors[some]))
        usual = float(np.quantile(distances, _SHARE_OF_MATCHES)) if distances.any() else 1.0
    return Likeness("Euclidean", space, threshold or usual, usual)


def learn(start: Likeness, examples: Examples, ties: Sequence[Ties], candidates: Sequence[Candidate]) -> Likeness:
    faces, people = _some_decided(ties, examples.seed)
    if len(faces) < 2:
        return start
    points = start.space.embed(examples.vectors[faces])
    joint = [Ties() for _ in range(people.max() + 1)]
    for face, person in zip(faces, people, strict=True):
        joint[person].take_in(ties[face])
    likeness = _with_metric(start, points, people, candidates, examples.seed)
    threshold = _best_threshold(likeness, likeness.space.embed(examples.vectors[faces]), people, joint)
    return likeness._replace(threshold=threshold)


def _some_decided(ties: Sequence[Ties], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return some of the faces that the user has said something of, and a number for each one's person."""
    decided = np.random.default_rng(seed).permutation(
        [face for face, one in enumerate(ties) if one.labels | one.rejected]
    )
    if not len(decided):
        return decided, decided
    people = must_link([ties[face] for face in decided])
    order = np.argsort(people, kind="stable")
    ranks = np.empty(len(people), int)  # of each face among its person's
    ranks[order] = np.arange(len(people)) - np.searchsorted(people[order], people[order])
    kept = np.flatnonzero(ranks < _MOST_FACES_A_PERSON)[:_MOST_FACES]
    return decided[kept], np.unique(people[kept], return_inverse=True)[1]


def _best_threshold(likeness: Likeness, points: np.ndarray, people: np.ndarray, joint: Sequence[Ties]) -> float:
    """Return the one under which the decided faces would by themselves have been grouped most as the user did."""
    hierarchy = scipy.cluster.hierarchy
    tree = hierarchy.linkage(scipy.spatial.distance.pdist(points, "sqeuclidean"), "average")
    start, usual = likeness.threshold, likeness.usual

    def cost(threshold: float) -> float:
        groups = hierarchy.fcluster(tree, threshold**2, "distance")
        held = np.unique(np.column_stack([groups, people]), axis=0)
        errors = np.bincount(held[:, 1]) - 1.0  # splits
        for members in np.split(held[:, 1], np.flatnonzero(np.diff(held[:, 0])) + 1):
            for index, person in enumerate(members[1:], start=1):
                errors[person] += any(joint[person].contradicts(joint[other]) for other in members[:index])
        departure = max(abs(threshold - usual) - abs(start - usual), 0)
        moving = (_ERRORS_TO_RETURN * abs(threshold - start) + _ERRORS_TO_DEPART * departure) / usual
        return errors.clip(0, _MOST_ERRORS_A_PERSON).sum() + moving

    low, high = (share * usual for share in _RANGE)
    return float(min([start, *np.linspace(min(low, start), max(high, start), 40)], key=cost))


def _with_metric(
    start: Likeness, points: np.ndarray, people: np.ndarray, candidates: Sequence[Candidate], seed: int
) -> Likeness:
    """Fit on half of the people and judge on the others, both ways round. A metric must win both times."""
    from sklearn.metrics import average_precision_score

    is_repeated = np.bincount(people)[people] > 1
    points, people = points[is_repeated], np.unique(people[is_repeated], return_inverse=True)[1]
    if len(set(people)) < _FEWEST_PEOPLE:
        return start

    def fitted(candidate: Candidate, rows: np.ndarray) -> Space:
        with fitting(candidate):
            return Space([], candidate.estimator(seed).fit(points[rows], people[rows]))

    def distances(space: Space, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        are_same = scipy.spatial.distance.pdist(people[rows, None]) == 0
        return are_same, scipy.spatial.distance.pdist(space.embed(points[rows]))

    def precision(space: Space, rows: np.ndarray) -> float:
        are_same, apart = distances(space, rows)
        return average_precision_score(are_same, -apart)

    halves, gains = (people % 2 == 0, people % 2 == 1), {}
    unlearned = [precision(Space([]), half) for half in halves]
    for index, candidate in enumerate(candidates):
        if candidate.learner and toolkit.embeds_both_sides(candidate.estimator(seed)):
            with suppress(CannotFit):
                gains[index] = min(np.subtract([precision(fitted(candidate, ~one), one) for one in halves], unlearned))
    if max(gains.values(), default=0) < _LEAST_GAIN:
        return start

    # The thresholds are scaled so that as few pairs of different people come within them as before.
    best, everyone = candidates[max(gains, key=gains.__getitem__)], np.ones(len(people), bool)
    learned = fitted(best, everyone)
    before, after = (distances(space, everyone) for space in (Space([]), learned))
    scale = float(np.quantile(after[1][~after[0]], 0.01) / np.quantile(before[1][~before[0]], 0.01))
    return Likeness(best.method, Space(start.space.steps, learned.metric), scale * start.threshold, scale * start.usual)
