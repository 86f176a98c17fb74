"""What a mean over all test items hides: uneven classes, repeats, copies and corrections."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pipelines.io.text import counted
from pipelines.training.experiment import Experiment
from pipelines.training.metrics import Metrics, figure
from pipelines.training.results import HeldOutResults, Measure, mean_score

_UNEVEN = 1.5  # the largest class's share, as a multiple of an even one


def add_balanced_measure(
    metrics: Metrics, measure: Measure, results: Mapping[str, HeldOutResults], experiment: Experiment
) -> None:
    """Add the measure with each class weighing alike. If the classes are uneven, the verdict gives it too."""
    examples = experiment.examples
    if not (measure.balanced and examples.classes):
        return
    for method, own in results.items():
        scored = ~np.isnan(own.score)
        codes = np.unique(examples.codes[own.rows[scored]], return_inverse=True)[1]
        by_class = np.bincount(codes, own.score[scored]) / np.bincount(codes)
        metrics["results"][method][measure.balanced] = mean_score(by_class)
    sizes = np.unique(examples.codes[results[metrics["deployed"]].rows], return_counts=True)[1]
    largest_share = sizes.max() / sizes.sum()
    if largest_share >= max(_UNEVEN / len(sizes), 0.2):
        saved, trivial = (
            metrics["results"][name][measure.balanced] for name in (metrics["deployed"], metrics["job"]["trivial"])
        )
        metrics["cautions"].append(
            f"The classes are uneven: the largest has {largest_share:.0%} of the items. With each class weighing "
            f"alike, the saved model scores {figure(saved)} {measure.name}, and the trivial answer {figure(trivial)}."
        )


def add_repeats(
    metrics: Metrics,
    measure: Measure,
    results: Mapping[str, HeldOutResults],
    fold_sizes: Sequence[int],
    experiment: Experiment,
) -> None:
    """Where equal items are natural, measure apart the items that training held too."""
    examples = experiment.examples
    if not examples.dataset.natural_repeats:
        return
    hashes, deployed = examples.row_hashes, metrics["deployed"]
    rows_by_fold = np.split(results[deployed].rows, np.cumsum(fold_sizes)[:-1])
    folds = zip(rows_by_fold, experiment.split.folds, strict=True)
    is_repeat = np.concatenate([np.isin(hashes[rows], hashes[fold.train]) for rows, fold in folds])
    is_scored = ~np.isnan(results[deployed].score)
    findings = []
    for kind, chosen in {"repeats": is_repeat & is_scored, "new items": ~is_repeat & is_scored}.items():
        metrics["counts"][kind.replace(" ", "_")] = int(chosen.sum())
        if chosen.any():
            for method, own in results.items():
                metrics["results"][method][f"{measure.name}, {kind}"] = measure.of(own.scores_among(chosen))
            found = metrics["results"][deployed][f"{measure.name}, {kind}"]
            findings.append(f"{figure(found)} on {chosen.sum():,} {kind}")
    if (is_repeat & is_scored).any():
        metrics["cautions"].append(
            "Equal items come naturally here, so some test items repeat a training item. The saved model's "
            f"{measure.name} is {' and '.join(findings)}."
        )


def count_copies(metrics: Metrics, experiment: Experiment) -> None:
    examples = experiment.examples
    if examples.features.windows is not None:  # the segments of one recording share its file
        keys = [(item.original, str(item.content)) for item in examples.items if item.original]
    else:
        keys = [(item.original, "") for item in examples.items if item.original]
    sizes = [size for size in Counter(keys).values() if size > 1]
    n_copies = metrics["counts"]["copies"] = sum(sizes) - len(sizes)
    if n_copies:
        metrics["cautions"].append(
            f"Copies or repeats among the {experiment.noun}: {n_copies:,}. Each stays with its original, on "
            "one side of every split."
        )


def caution_of_corrections(metrics: Metrics) -> None:
    counts = metrics["counts"]
    if counts.get("accepted"):
        metrics["cautions"].append(
            f"A review labelled {counted(counts['accepted'], 'item')}. The saved model learns from such items, but the "
            "figures leave them out, since a test on accepted suggestions would flatter it."
        )
    if counts.get("corrected"):
        metrics["cautions"].append(
            f"The labels of {counts['corrected']:,} items were corrected. If a model chose which ones to look at, the "
            "figures flatter it a little."
        )
