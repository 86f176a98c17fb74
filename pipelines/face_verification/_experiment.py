"""How verifiers are fitted and scored. What is scored are pairs, each counted with its first face's person."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, roc_curve

from mlcore import Pairs
from mlcore.constraints.sampling import random_pairs
from mlcore.evaluation import equal_error_rate, roc_auc
from pipelines._errors import InputError
from pipelines.face_verification._model import FaceModel
from pipelines.face_verification._verifier import Verifier
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome, mean_of
from pipelines.study.reduction import Reduction
from pipelines.study.space import Space

_MOST_PAIRS = 6000
_MOST_FACES_COMPARED = 1500
_FEWEST_DIRECTIONS = 250
_FACES_A_DIMENSION = 3


class FaceExperiment(Experiment):
    @cached_property
    def _listed(self) -> Pairs | None:
        if not (listed := self.dataset.about["pairs"]):
            return None
        row_of = {name: row for row, name in enumerate(self.ids)}
        usable = [(row_of[a], row_of[b], same) for a, b, same, _ in listed if a in row_of and b in row_of]
        table = np.array(usable, dtype=int).reshape(-1, 3)
        return Pairs(table[:, :2], table[:, 2], n_samples=len(row_of))

    def pairs(self, rows: np.ndarray) -> Pairs:
        """The listed pairs among the rows; else random ones, as many matching as not."""
        if self._listed is not None:
            return self._listed[rows]
        codes, random = np.unique(self.codes[rows], return_inverse=True)[1], np.random.RandomState(self.settings.seed)
        drawn = np.unique(np.sort(random_pairs(codes, 4 * max(_MOST_PAIRS, len(rows)), random).indices), axis=0)
        digests = np.array([self.dataset.items[row].digest or self.ids[row] for row in rows])
        drawn = random.permutation(drawn[digests[drawn[:, 0]] != digests[drawn[:, 1]]])  # a copy is no test
        kinds = [drawn[(codes[drawn[:, 0]] == codes[drawn[:, 1]]) == same] for same in (True, False)]
        count = min(*map(len, kinds), max(_MOST_PAIRS // 2, len(rows)))
        return Pairs(np.vstack([kind[:count] for kind in kinds]), np.arange(2 * count) < count, n_samples=len(rows))

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Verifier]:
        vectors, pairs, codes = self.vectors[rows], self.pairs(rows), self.codes[rows]
        directions = cache(lambda count: Reduction.fit_few(vectors, self.features.blocks, count))

        def fit(candidate: Candidate) -> Verifier:
            count, whiten = candidate.setup["n_directions"], candidate.method != "Euclidean"
            whole, spreads = directions(max(count, _FEWEST_DIRECTIONS))
            count = min(count, max(len(rows) // _FACES_A_DIMENSION, 2)) if whiten else count
            projection = (whole.projection / (spreads if whiten else 1))[:, :count].astype(np.float32)
            verifier = Verifier(
                Reduction(whole.mean, projection), Space(cosine=whiten), np.empty(0), codes, np.unique(codes)
            )
            reduced = verifier.reduce(vectors)
            if candidate.role == "learned":
                estimator = candidate.estimator(self.settings.seed)
                if Pairs in estimator._constraint_kinds:
                    verifier.space.metric = estimator.fit(reduced, constraints=pairs)
                else:
                    verifier.space.metric = estimator.fit(reduced, codes.astype(str))
            return replace(verifier, points=verifier.space.embed(reduced))

        return fit

    def answer(self, fitted: Verifier, rows: np.ndarray, *, validating: bool) -> Outcome:
        points, pairs = fitted.embed(self.vectors[rows]), self.pairs(rows)
        (left, right), same = pairs.indices.T, np.asarray(pairs.similar)
        odds = fitted.paired_odds(points[left], points[right])
        outcome = {"row": rows[left], "other": rows[right], "same": same, "odds": odds}
        outcome["best_scores"] = fitted.best_scores(points)
        if validating:  # the odds are still bare similarities
            odds = fitted.calibrated(odds, same).paired_odds(points[left], points[right])
        outcome["score"] = 1.0 * ((odds > 0) == same)
        if validating:
            return outcome
        outcome["unknown_to_trained"] = 1.0 * (outcome["best_scores"] <= fitted.bar)
        return outcome | self._among_strangers(fitted, points, self.codes[rows])

    def calibrate(self, fitted: Verifier, validation: Outcome) -> Verifier:
        return fitted.calibrated(validation["odds"], validation["same"]).barred(validation["best_scores"])

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        same, odds = outcome["same"], outcome["odds"]
        if len(set(same)) < 2:
            raise InputError(f"{self.settings.data}: the test folds need both matching and different pairs.")
        false_accepts, true_accepts, _ = roc_curve(same, odds, drop_intermediate=False)
        figures = {
            "accuracy": mean_of(outcome["score"]),
            "AUC": roc_auc(same, odds),
            "EER": equal_error_rate(same, odds),
        }
        for name, rate in (("TAR@1%FAR", 0.01), ("TAR@0.1%FAR", 0.001)):
            figures[name] = float(true_accepts[false_accepts <= rate].max())
        own = ("one_shot_accuracy", "strangers_rejected", "known_named", "clustering_ARI", "unknown_to_trained")
        figures["brier"] = float(np.mean((expit(odds) - same) ** 2))
        return figures | {name: mean_of(outcome[name]) for name in own if len(outcome[name])}

    def follow_up(self, evaluation: Evaluation, split: Any, track: Any) -> dict[str, Any]:
        same = evaluation.outcomes[evaluation.metrics["method"]]["same"]
        tested = {"tested_matches": int(same.sum()), "tested_mismatches": int((~same).sum())}
        return {"counts": evaluation.metrics["counts"] | tested}

    def final_model(self, evaluation: Evaluation) -> FaceModel:
        model = FaceModel.of(self, evaluation.deployed.method, self.refit(evaluation))
        del model._about["pairs"]
        return model

    def _among_strangers(self, verifier: Verifier, points: np.ndarray, codes: np.ndarray) -> Outcome:
        """Recognition from one example, with all people known and with half of them, and clustering."""
        some = np.random.default_rng(self.settings.seed).permutation(len(codes))[:_MOST_FACES_COMPARED]
        points, codes = points[some], np.unique(codes[some], return_inverse=True)[1]
        examples = np.unique(codes, return_index=True)[1]
        probes, odds = np.setdiff1d(np.arange(len(codes)), examples), verifier.odds(points, points)
        half = replace(verifier, points=points[examples[::2]], codes=codes[examples[::2]], trained=codes[:0])
        named, known = half.identities(points[probes], len(examples)).argmax(axis=1), codes[probes] % 2 == 0
        # Two faces drawn from a collection are seldom one person's, so merging takes better than even odds.
        cut = odds.max() - np.log(max(len(self.classes) / len(self.codes) * len(codes), 1))
        merging = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=max(cut, 1e-9)
        )
        clusters = merging.fit_predict(odds.max() - odds) if len(codes) > 1 else codes
        return {
            "one_shot_accuracy": 1.0 * (odds[probes][:, examples].argmax(axis=1) == codes[probes]),
            "known_named": 1.0 * (named == codes[probes])[known],
            "strangers_rejected": 1.0 * (named == len(examples))[~known],
            "clustering_ARI": np.array([adjusted_rand_score(codes, clusters)]),
            "people": np.array([len(examples)]),
        }
