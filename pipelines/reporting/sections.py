"""What every application's report is built from: its run, and the sections that all have."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from pipelines.media.extraction import FeatureStore
from pipelines.reporting.parts import Bullets, Chart, Charts, Picture, Section, Table
from pipelines.reporting.plots import calibration_plot, class_map
from pipelines.reporting.verdict import figure
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome
from pipelines.study.fitting import try_fitting
from pipelines.study.splits import Split

Own = TypeVar("Own", bound=Experiment)
_ROLE_NAMES = {"learned": "learned", "baseline": "unlearned", "reference": "reference"}


@dataclass
class ReportSections(ABC, Generic[Own]):
    experiment: Own
    evaluation: Evaluation
    split: Split
    store: FeatureStore | None

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @property
    def metrics(self) -> dict[str, Any]:
        return self.evaluation.metrics

    @property
    def method(self) -> str:
        return self.metrics["method"]

    @property
    def before_and_after(self) -> dict[str, Outcome]:
        """The outcomes of the baseline and of the learned method."""
        return {name: self.evaluation.outcomes[name] for name in (self.metrics["baseline"], self.method)}

    def first_fit(self, method: str) -> Any:
        """The method fitted on the first fold's training items, to look inside it. None if it cannot be."""
        return try_fitting(self.experiment, np.array(self.split.folds[0].train), self.evaluation.chosen(method))

    def pictures(self, rows: Iterable[int]) -> list[Picture]:
        items = [self.experiment.dataset.items[row] for row in rows if row >= 0]
        return [Picture(self.store.preview(item) if self.store else b"", item.id) for item in items]

    def figures_table(self, results: Mapping[str, Mapping[str, Any]], columns: Mapping[str, str]) -> Table:
        """`columns` maps headings to measures."""
        rows = [[method, *(_cell(figures.get(key)) for key in columns.values())] for method, figures in results.items()]
        return Table(("Method", *columns), rows, marked=(self.method, self.metrics["baseline"]))

    def results(self, text: str, columns: Mapping[str, str]) -> Section:
        metrics = self.metrics
        results = {
            method: {
                **figures,
                "validation": metrics["validation"][method],
                "seconds": f"{metrics['fit_seconds'][method]:.2f}",
                "kind": _ROLE_NAMES[metrics["roles"][method]],
            }
            for method, figures in metrics["results"].items()
        }
        more = {f"Validation {metrics['measure']}": "validation", "Fit time (s)": "seconds", "Kind": "kind"}
        return Section("Results", text, [self.figures_table(results, {**columns, **more})])

    def held_out_map(self, points: np.ndarray, method: str) -> Chart:
        """`points` is every item under the method's first fit."""
        held_out = ~np.isin(np.arange(len(points)), self.split.folds[0].train)
        return class_map(points, self.experiment.codes, held_out, self.experiment.classes, method)

    def novelty(self, key: str, title: str, kind: str) -> Section:
        """The study under `key` in the metrics, of how well items of a `kind` that is not known are told apart."""
        if not (study := self.metrics[key]):
            return Section(title, f"There are too few classes to hide some, so the model cannot point out {kind}.")
        text = (
            f"The distance to the nearest known item becomes the chance of {kind}. To calibrate it, whole classes were "
            f"hidden from {self.metrics['deployed']}, in turns, assuming that {study['rate']:.0%} of items are such. "
            f"On held-out items its AUC is {study['auc']:.2f}, where 0.5 is guessing. At even odds it flags "
            f"{study['found']:.0%} of the hidden classes' items, and {study['false_alarms']:.0%} of the others."
        )
        return Section(title, text, [Charts([calibration_plot(study["reliability"], kind)])])

    def protocol(self, own_lines: Sequence[str]) -> Section:
        """How the figures were obtained, with the application's own steps among the shared ones."""
        metrics = self.metrics
        counts, recipe = metrics["counts"], metrics["features"]
        features = "your own embeddings" if recipe["name"] == "embeddings" else recipe["name"]
        if "backbone" in recipe:
            features += f", from {recipe['backbone']} at revision {recipe['revision']}"
        lines = [
            *metrics["notes"],
            f"Features: {features}.",
            *metrics["split"],
            *own_lines,
            "Whatever is fitted sees training items only. Parameters and methods are chosen on validation items "
            "drawn from them.",
            *self._searches(),
            f"The interval comes from a paired bootstrap over the {counts['tested_groups']:,} independent groups "
            f"among the {counts['tested']:,} test items. The seed is {metrics['seed']}.",
            f"After evaluation the saved model was refitted on all {counts['items']:,} items.",
        ]
        return Section("Protocol", parts=[Bullets(lines)])

    def _searches(self) -> Iterable[str]:
        tried: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        for candidate in self.metrics["searched"]:
            for name, value in (candidate["params"] | candidate["setup"]).items():
                tried[candidate["method"]][name][json.dumps(value)] = None
        for method, chosen in self.metrics["parameters"].items():
            own = tried[method]
            settings = [
                f"{name} {json.dumps(value)}" + f" (of {', '.join(own[name])})" * (len(own[name]) > 1)
                for name, value in (chosen | self.metrics["setups"][method]).items()
            ]
            if settings:
                yield f"{method}: {'; '.join(settings)}."


def _cell(value: Any) -> str:
    return "–" if value is None else value if isinstance(value, str) else figure(value)
