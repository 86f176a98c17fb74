"""The probability that a face is each known person's, or a stranger's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from mlcore import toolkit

_AS_FOR_PAIRS = np.array([1.0, 0.0, 1.0, 0.0, 0.0])  # the weights that take the odds of pairs as they are
_PRIOR_PRECISION = np.array([1.0, 0.1, 1.0, 0.1, 1.0])


class Evidence(NamedTuple):
    """What is known when naming some faces."""

    odds: np.ndarray  # (faces, people): the log odds of a match with the person's nearest photo
    was_trained: np.ndarray  # by person. The fit pulls such a person's photos together, which changes their odds
    n_photos: np.ndarray  # by person. The nearest of many is near by chance


class Trial(NamedTuple):
    evidence: Evidence
    truth: np.ndarray  # each face's person, or for a stranger the number of people


@toolkit.storable("Naming")
@dataclass(frozen=True, eq=False)
class Naming:
    """A conditional logit model, in which all known people are equally likely beforehand."""

    weights: list[float]  # a slope and an intercept for the trained, the same for the enrolled, and that of log photos
    unknown_rate: float

    @classmethod
    def by_pairs(cls, unknown_rate: float) -> Self:
        """Make a calibration from the odds of pairs alone, where there are no trials to learn from."""
        return cls(_AS_FOR_PAIRS.tolist(), unknown_rate)

    @classmethod
    def fit(cls, trials: Sequence[Trial], unknown_rate: float) -> Self:
        """Maximise the likelihood, with the strangers among the trials' faces weighted to `unknown_rate`."""
        face_weights = [weights_for_rate(trial, unknown_rate) for trial in trials]

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            change = weights - _AS_FOR_PAIRS
            loss, gradient = _PRIOR_PRECISION @ change**2 / 2, _PRIOR_PRECISION * change
            for (evidence, truth), counts in zip(trials, face_weights, strict=True):
                logs = cls(weights.tolist(), unknown_rate).log_probabilities(evidence)
                faces = np.arange(len(truth))
                errors = np.exp(logs)
                errors[faces, truth] -= 1
                errors = errors[:, :-1] * counts[:, None]
                by_slope, by_level = (errors * evidence.odds).sum(axis=0), errors.sum(axis=0)
                kinds = (evidence.was_trained, ~evidence.was_trained)
                loss -= counts @ logs[faces, truth]
                gradient += [
                    *(part[kind].sum() for kind in kinds for part in (by_slope, by_level)),
                    by_level @ np.log(evidence.n_photos),
                ]
            return loss, gradient

        bounds = [(0.05, None), (None, None), (0.05, None), (None, None), (None, None)]  # nearer is always likelier
        found = scipy.optimize.minimize(objective, _AS_FOR_PAIRS, jac=True, method="L-BFGS-B", bounds=bounds)
        return cls(found.x.tolist(), unknown_rate)

    def log_probabilities(self, evidence: Evidence) -> np.ndarray:
        """Return (faces, people + 1), with a stranger last."""
        odds, was_trained, n_photos = evidence
        slopes, intercepts = np.where(was_trained[:, None], self.weights[:2], self.weights[2:4]).T
        prior = np.log((1 - self.unknown_rate) / self.unknown_rate / len(n_photos))
        logits = slopes * odds + intercepts + self.weights[4] * np.log(n_photos) + prior
        return scipy.special.log_softmax(np.pad(logits, ((0, 0), (0, 1))), axis=1)


def weights_for_rate(trial: Trial, unknown_rate: float) -> np.ndarray:
    """Weight the faces so that this share of them are strangers'. Both kinds must be present."""
    is_stranger = trial.truth == len(trial.evidence.n_photos)
    return np.where(is_stranger, unknown_rate / is_stranger.mean(), (1 - unknown_rate) / (~is_stranger).mean())
