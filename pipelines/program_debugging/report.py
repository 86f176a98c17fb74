"""The report on telling failing runs' bugs."""

import math

import numpy as np

from pipelines.encoders.traces import MOST_COMMON, EventWeighting
from pipelines.problems.classification import Classification
from pipelines.problems.classification.report import confusions, novelty_section
from pipelines.program_debugging.studies import N_RANKS
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip, Table
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section

_COLUMNS = {
    "Top-1": "top-1 accuracy",
    "Top-3": "top-3 accuracy",
    "MRR": "MRR",
    "Top-1, bugs weighing alike": "balanced_accuracy",
    "Top-1, exact repeats": "top-1 accuracy, exact repeats",
    "Top-1, new traces": "top-1 accuracy, new traces",
}
_EVENTS_SHOWN = 15


def bug_report(report: Report[Classification]) -> list[Section]:
    counts = report.metrics["counts"]
    text = (
        "Top-k is the share of held-out runs whose own bug is among the first k, and MRR the mean of 1 over its "
        f"rank. {counts['exact_repeats']:,} runs were exact repeats of a training run's trace, which a lookup "
        f"would find, and {counts['new_traces']:,} were new traces."
    )
    if counts["new_bugs"]:
        text += f" {counts['new_bugs']:,} more were of bugs unknown in training, and do not count."
    sections = [
        results_section(report, text, _COLUMNS),
        _curves(report),
        novelty_section(report, report.evaluation.findings["new_bug"], "New bugs", "a new bug"),
    ]
    if report.examples.features.names:  # the user's embeddings have no events
        sections.append(_events(report))
    how = protocol(
        report,
        "A run is its calls and call edges, by the logarithm of their counts; its stack frames, weighted towards "
        "the crash; its exit status; and its error, without quoted text, paths and numbers.",
        f"A metric is learned on the {MOST_COMMON} commonest events at most, and the others keep their unlearned "
        "weight. Under every distance the nearest n_voters runs vote, the nearer weighing more.",
    )
    return [*sections, _runs(report), how]


def _curves(report: Report[Classification]) -> Section:
    ranks, figures = range(1, N_RANKS + 1), report.metrics["results"]
    top_k = method_curves(
        ranks,
        {method: [figures[method][f"top-{k} accuracy"] for k in ranks] for method in report.methods},
        report.metrics["roles"],
        x_label="k",
        y_label="Top-k accuracy",
        caption="How often the right bug is among the first k.",
    )
    return Section("Ranks and confusions", parts=[Charts([top_k, confusions(report)])])


def _events(report: Report[Classification]) -> Section:
    examples, space = report.examples, report.spaces[report.method]
    train = examples.subset(report.first_fold.train)
    values = space.preprocess(train.vectors)
    bugs, codes, sizes = np.unique(train.codes, return_inverse=True, return_counts=True)
    bug_means = (np.arange(len(bugs))[:, None] == codes) @ values / sizes[:, None]
    gaps = bug_means - values.mean(axis=0)
    shares = space.column_weights(np.sqrt(sizes @ gaps**2 / len(codes)))
    highest_in = bugs[np.where(sizes[:, None] > 1, gaps, 0).argmax(axis=0)]
    rows = []
    for column in np.argsort(-shares, kind="stable")[:_EVENTS_SHOWN]:
        kind, _, name = examples.features.names[space.step(EventWeighting).common[column]].partition(" ")
        rows.append([name, kind, f"{shares[column]:.1%}", examples.classes[highest_in[column]]])
    text = f"How much of the distance between bugs each event makes up, under {report.method} in the first fold."
    table = Table(("Function or event", "Kind", "Share", "Highest in"), rows, numeric=False)
    return Section("Functions that tell bugs apart", text, [table])


def _runs(report: Report[Classification]) -> Section:
    results, codes = report.results(), report.examples.codes
    new_traces_first = np.argsort(results.observed["repeat"], kind="stable")
    step = math.ceil(len(new_traces_first) / 6)
    right, wrong = (new_traces_first[results.score[new_traces_first] == score][::step][:2] for score in (1, 0))
    cards = []
    for index in (*right, *wrong):
        run = results.rows[index]
        nearest = [
            (report.show(row), bool(codes[row] == codes[run])) for row in results.observed["nearest"][index] if row >= 0
        ]
        strips = [
            Strip("", lines=[(report.show(run), None)]),
            Strip("The likeliest bugs, each by its nearest earlier run", lines=nearest),
        ]
        cards.append(Card(report.examples.ids[run], strips))
    text = f"Held-out runs that {report.method} gets right, and some that it gets wrong."
    return Section("Sample runs", text, [Cards(cards)])
