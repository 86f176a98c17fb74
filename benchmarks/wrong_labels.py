"""How well wrong labels are found, beside cleanlab on the same features, and what the review lists as suspects."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from cleanlab.rank import get_label_quality_scores
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from benchmarks.recording import publish, table
from mlcore import toolkit
from mlcore.evaluation import label_suspicion
from pipelines._progress import show_progress
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.heads import apply_steps, principal_directions
from pipelines.media.medium import Medium
from pipelines.options.setup import Setup
from pipelines.problems.tagging.tags import corrupt_tags, tags_of
from pipelines.training.reading import read_examples
from pipelines.training.suggestions import has_tags
from pipelines.workflow.root import root_task_type

NOISY_LABELS = ("aggregate", "random1", "worst")
PENALTIES = (0.3, 3.0, 30.0)  # as C, on rows of unit length
FOLDS = KFold(5, shuffle=True, random_state=0)
MOST_ITEMS = 2000  # of a set with planted errors
REPLACED, TRADED = 0.05, 0.1
SEEDS = (1, 2, 3)


class Labelled(NamedTuple):
    X: Matrix
    labels: list[list[str]]
    groups: np.ndarray
    exclusive: bool


def read(name: str, features: str = "pretrained", **flags: object) -> tuple[Medium, Examples]:
    application = root_task_type(name)(features=features, **flags).configured
    return application.medium, read_examples(application, show_progress)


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
    _, examples = read("image_retrieval", data=folder / "labels.csv", label_column="clean", image_size=98)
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
    _, examples = read("photo_tagging", data=folder)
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


def as_reviewed(name: str, features: str = "classic", **flags: object) -> Labelled:
    medium, examples = read(name, features, **flags)
    some = examples.subset(np.sort(np.random.default_rng(0).permutation(len(examples.items))[:MOST_ITEMS]))
    X = apply_steps(medium.encoder(examples.recipe).fit_head(some, Setup()), some.vectors)
    return Labelled(X, [list(item.labels) for item in some.items], examples.groups[some.rows], not has_tags(examples))


def tagged_comments(folder: Path) -> Labelled:
    comments = pd.read_csv(folder / "comments.csv").sample(MOST_ITEMS, random_state=0)
    X = sparse.csr_array(TfidfVectorizer(sublinear_tf=True).fit_transform(comments["text"]))
    return Labelled(X, comments["tags"].str.split(";").tolist(), np.arange(MOST_ITEMS), exclusive=False)


def planting_sets(data: Path) -> Iterator[tuple[str, Labelled]]:
    """A star marks the sets on which the rule was designed."""
    for name in ("table_classification", "ranking", "text_retrieval", "program_debugging"):
        yield f"`{name}` sample\\*", as_reviewed(name)
    yield "Corel5k's tags\\*", as_reviewed("photo_tagging", "pretrained", data=data / "photo_tagging/corel5k")
    yield "Telco", as_reviewed("table_classification", data=data / "tabular_mixed/telco_churn", label_column="Churn")
    for name in ("balance", "ionosphere", "segment", "soybean", "iris"):
        yield name, as_reviewed("ranking", data=data / "tabular" / name)
    yield "Reuters R8", as_reviewed("text_retrieval", data=data / "text/reuters_r8")
    photos = data / "images/cifar10n/labels.csv"
    yield "CIFAR-10", as_reviewed("image_retrieval", "pretrained", data=photos, label_column="clean", image_size=98)
    yield "GoEmotions' tags", tagged_comments(data / "text/goemotions")


def trade_labels(labels: list[list[str]], share: float, seed: int) -> list[list[str]]:
    """Shuffle the labels among a share of the items, so that each class keeps its size."""
    random, sources = np.random.default_rng(seed), np.arange(len(labels))
    traders = random.permutation(len(labels))[: round(share * len(labels))]
    sources[traders] = random.permutation(traders)
    return [labels[source] for source in sources]


def judge(items: Labelled, labels: list[list[str]]) -> np.ndarray:
    """Return three rows with a flag for each of `labels`: it is wrong, its suspicion is above 0, and it is listed."""
    encoder = MultiLabelBinarizer().fit(items.labels)
    given = encoder.transform(labels)
    if items.exclusive:
        suspicions = label_suspicion(items.X, given.argmax(axis=1), groups=items.groups)
    else:
        suspicions = label_suspicion(items.X, given, groups=items.groups)[given > 0]
    listed = listed_by_review(items.X, given, items.groups, exclusive=items.exclusive)
    return np.array([encoder.transform(items.labels)[given > 0] == 0, suspicions > 0, listed])


def precision_and_recall(is_wrong: np.ndarray, listed: np.ndarray) -> str:
    precision = f"{is_wrong[listed].mean():.0%}" if listed.any() else "none"
    return f"{precision} / {listed[is_wrong].mean():.0%}"


def planted_row(name: str, items: Labelled) -> list[object]:
    cells: list[object] = [name, f"{sum(map(len, items.labels)):,}"]
    for labels in (items.labels, trade_labels(items.labels, 1, SEEDS[0])):
        _, above_zero, listed = judge(items, labels)
        cells.append(f"**{listed.sum():,}** ({above_zero.sum():,})")
    for plant, share in ((corrupt_tags, REPLACED), (trade_labels, TRADED)):
        is_wrong, above_zero, listed = np.hstack([judge(items, plant(items.labels, share, seed)) for seed in SEEDS])
        cells.append(f"**{precision_and_recall(is_wrong, listed)}** ({precision_and_recall(is_wrong, above_zero)})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/cifar10n and so on")
    data = parser.parse_args().data
    warnings.filterwarnings("ignore", "Label not")  # of tags that one fold has to itself
    rows = [*cifar_rows(data / "images" / "cifar10n"), corel_row(data / "photo_tagging" / "corel5k")]
    columns = ("Labels", "Wrong", "`label_suspicion`", "cleanlab", "Wrong ones listed as suspects")
    publish("wrong labels", table(columns, rows))
    rows = [planted_row(name, items) for name, items in planting_sets(data)]
    headings = ("Data", "Labels", "As given", "Shuffled", f"{REPLACED:.0%} replaced", f"{TRADED:.0%} traded")
    publish("suspects", table(headings, rows))


if __name__ == "__main__":
    main()
