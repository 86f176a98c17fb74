"""Recognising and clustering people whom the fit never saw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.model.gallery import Gallery
from pipelines.problems.verification.verifier import Verifier

_MOST_FACES = 1500


class Recognition(NamedTuple):
    """Each person is known by one photo, and their others are the probes."""

    one_shot_accuracy: np.ndarray  # for each probe, with all people known
    known_named: np.ndarray  # with half of them known: for their probes
    strangers_rejected: np.ndarray  # and for the others'
    known_odds: np.ndarray  # the former's best odds, or -inf where those are another person's
    stranger_odds: np.ndarray  # the latter's
    clustering_ari: np.ndarray  # a fold's
    n_people: np.ndarray


def recognise_strangers(verifier: Verifier, faces: Subset, points: np.ndarray) -> Recognition:
    from sklearn.metrics import adjusted_rand_score

    examples = faces.examples
    some = np.random.default_rng(examples.seed).permutation(len(faces))[:_MOST_FACES]
    points = points[some]
    _, enrolled, people = np.unique(faces.codes[some], return_index=True, return_inverse=True)
    probes = np.setdiff1d(np.arange(len(people)), enrolled)
    odds = verifier.odds(points, points)

    half = enrolled[::2]
    gallery = replace(Gallery.of(examples.subset(faces.rows[some][half]), points[half]), labels=people[half])
    named = replace(verifier, gallery=gallery, trained=people[:0]).beliefs(points[probes], len(enrolled)).argmax(axis=1)
    is_known = np.isin(people[probes], people[half])
    to_known = odds[probes][:, half]
    is_nearest = people[half][to_known.argmax(axis=1)] == people[probes]

    # Two faces drawn from a collection are seldom one person's, so merging takes better than even odds.
    least_odds = np.log(max(len(examples.classes) / len(examples.items) * len(people), 1))
    clusters = _cluster(odds, least_odds) if len(people) > 1 else people
    return Recognition(
        one_shot_accuracy=(odds[probes][:, enrolled].argmax(axis=1) == people[probes]).astype(float),
        known_named=(named == people[probes])[is_known].astype(float),
        strangers_rejected=(named == len(enrolled))[~is_known].astype(float),
        known_odds=np.where(is_nearest, to_known.max(axis=1), -np.inf)[is_known],
        stranger_odds=to_known.max(axis=1)[~is_known],
        clustering_ari=np.array([adjusted_rand_score(people, clusters)]),
        n_people=np.array([len(enrolled)]),
    )


def _cluster(odds: np.ndarray, least_odds: float) -> np.ndarray:
    from sklearn.cluster import AgglomerativeClustering

    cut = max(odds.max() - least_odds, 1e-9)
    merging = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=cut)
    return merging.fit_predict(odds.max() - odds)
