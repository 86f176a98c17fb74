"""How well wrong labels are found, beside cleanlab on the same features, and what the review lists as suspects."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from cleanlab.rank import get_label_quality_scores
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from benchmarks.recording import publish, table
from mlcore import toolkit
from mlcore.evaluation import label_suspicion
from pipelines._progress import show_progress
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.heads import principal_directions
from pipelines.encoders.images.recipes import DEFAULT_BACKBONE
from pipelines.problems.tagging.tags import tags_of
from pipelines.training.reading import read_examples
from pipelines.workflow.root import root_task_type

NOISY_LABELS = ("aggregate", "random1", "worst")
PENALTIES = (0.3, 3.0, 30.0)  # as C, on rows of unit length
FOLDS = KFold(5, shuffle=True, random_state=0)


def read(name: str, **flags: object) -> Examples:
    application = root_task_type(name)(backbone=DEFAULT_BACKBONE, **flags).configured
    return read_examples(application, show_progress)


def features_of(subset: Subset) -> np.ndarray:
    return principal_directions(subset).apply(subset.vectors)


def listed_by_review(X: Matrix, given: np.ndarray, groups: np.ndarray, *, exclusive: bool) -> np.ndarray:
    """Return whether each label is a suspect, in the order of `given.nonzero()`."""
    found = toolkit.find_disputes(X, sparse.csr_array(given), groups, exclusive=exclusive)
    listed = np.zeros(given.shape, bool)
    listed[found.rows, found.labels] = True
    return listed[given > 0]


def row(
    name: str, is_wrong: np.ndarray, ours: np.ndarray, listed: np.ndarray, qualities: list[np.ndarray]
) -> list[object]:
    theirs = max(roc_auc_score(is_wrong, -quality) for quality in qualities)
    found = f"{listed[is_wrong].mean():.0%} of them; {is_wrong[listed].mean():.0%} of the list"
    return [name, f"{is_wrong.mean():.0%}", f"**{roc_auc_score(is_wrong, ours):.3f}**", f"{theirs:.3f}", found]


def cifar_rows(folder: Path) -> list[list[object]]:
    examples = read("image_retrieval", data=folder / "labels.csv", label_column="clean", image_size=98)
    X, labels = (
        features_of(examples.everything),
        pd.read_csv(folder / "labels.csv", index_col="image").loc[examples.ids],
    )
    rows = []
    for column in NOISY_LABELS:
        codes, qualities = pd.factorize(labels[column], sort=True)[0], []
        for C in PENALTIES:
            classifier = LogisticRegression(C=C, max_iter=500)
            chances = cross_val_predict(classifier, normalize(X), codes, cv=FOLDS, method="predict_proba")
            for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
                qualities.append(get_label_quality_scores(codes, chances, method=method))
        is_wrong = (labels[column] != labels["clean"]).to_numpy()
        listed = listed_by_review(X, np.eye(codes.max() + 1)[codes], np.arange(len(X)), exclusive=True)
        rows.append(row(f"CIFAR-10N, `{column}`", is_wrong, label_suspicion(X, codes), listed, qualities))
    return rows


def corel_row(folder: Path) -> list[object]:
    examples = read("photo_tagging", data=folder)
    train = examples.subset(np.flatnonzero([item.split != "test" for item in examples.items]))
    X = features_of(train)
    true, given = (tags_of(examples, noise).matrix[train.rows].toarray() for noise in (0, 0.4))
    qualities, lists = [], [np.flatnonzero(own).tolist() for own in given]
    for C in PENALTIES:
        chances = np.empty(given.shape)
        for fitted, held_out in FOLDS.split(X):
            classifier = OneVsRestClassifier(LogisticRegression(C=C), n_jobs=-1).fit(
                normalize(X[fitted]), given[fitted]
            )
            chances[held_out] = classifier.predict_proba(normalize(X[held_out]))
        qualities.append(np.asarray(get_label_quality_scores_per_class(lists, chances))[given > 0])
    listed = listed_by_review(X, given, np.arange(len(X)), exclusive=False)
    return row("Corel5k's tags", true[given > 0] == 0, label_suspicion(X, given)[given > 0], listed, qualities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/cifar10n and so on")
    data = parser.parse_args().data
    warnings.filterwarnings("ignore", "Label not")  # of tags that one fold has to itself
    rows = [*cifar_rows(data / "images" / "cifar10n"), corel_row(data / "photo_tagging" / "corel5k")]
    columns = ("Labels", "Wrong", "`label_suspicion`", "cleanlab", "Wrong ones listed as suspects")
    publish("wrong labels", table(columns, rows))


if __name__ == "__main__":
    main()
