"""The task that judges a saved model on new labelled data."""

import json
import sys
from pathlib import Path

import luigi

from pipelines._errors import InputError, PipelineError
from pipelines.io.atomic import write_atomically
from pipelines.io.sources import Sources
from pipelines.model.model import score
from pipelines.model.scores import Scores
from pipelines.options import parsers
from pipelines.reporting.scores import describe_scores
from pipelines.workflow.base import TextParameter
from pipelines.workflow.model_task import ModelTask

_READING = (
    "label_column",
    "label_pattern",
    "group_column",
    "group_pattern",
    "qrels",
    "decimal",
    "text_column",
    "tag_separator",
)
_PASSING = {"no-worse": ("better", "unclear"), "better": ("better",), "nothing": ("better", "unclear", "worse")}
_SKIPS_SHOWN = 20


class Score(ModelTask):
    """Judge a saved model on new labelled data, and against an earlier one. It fails if the model is clearly worse."""

    task_namespace = "pipelines"  # so that a user's own Score keeps its name
    data = TextParameter("New labelled items, laid out as for training. Those that a model trained on are left out.")
    against = TextParameter("An earlier model of the same application.")
    require = TextParameter("What it takes to pass, with --against: no-worse, better, or nothing.", "no-worse")
    json = TextParameter("Where to write the figures, whether or not the model passes.")
    label_column = TextParameter("The column that holds the labels. Default: as in training.")
    label_pattern = TextParameter("A regular expression that cuts the label out of it. Default: as in training.")
    group_column = TextParameter("Items with one value in this column count as one for the intervals.")
    group_pattern = TextParameter("A regular expression that cuts the group out of that column, or out of the id.")
    qrels = TextParameter("For a model of judged queries: the judgements of the queries in --data.")
    decimal = TextParameter("For tables: the decimal mark, point or comma. Default: detected.")
    text_column = TextParameter("For documents: the column that holds the text. Default: as in training.")
    tag_separator = TextParameter("For photos: what separates tags in text. Default: detected.")
    exclude = TextParameter("Files and folders of --data to pass over: glob patterns, separated by commas.")

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(parsers.absolute(self.json))] if self.json else []

    def work(self, sources: Sources) -> None:
        if not (self.model and self.data):
            raise InputError("Score needs --model, the model folder of a run, and --data, new labelled items.")
        requirement = parsers.choice(*_PASSING)("--require", self.require)
        if requirement == "better" and not self.against:
            raise InputError("--require better needs --against, the model to be better than.")
        destinations = [Path(target.path) for target in self.output()]
        for path in destinations:
            if path.exists() and not (path.is_file() and b'"scored"' in path.read_bytes()):
                raise InputError(f"--json {path} was not written by Score and would be lost. Name another file.")

        model = self.open_model(self.model, sources)
        earlier = self.open_model(self.against, sources) if self.against else None
        flags = {name: getattr(self, name) for name in _READING if getattr(self, name)}
        scores = score(model, self.data, earlier, self.embeddings or None, flags, sources)
        with sources.own_changes(*destinations):
            for path in destinations:
                write_atomically(path, _as_json(scores))
        for entry in scores["skipped"][:_SKIPS_SHOWN]:
            print(f"Warning: skipped {entry['item']}: {entry['reason']}.", file=sys.stderr)
        print(*describe_scores(scores), sep="\n", flush=True)
        if earlier and scores["verdict"] not in _PASSING[requirement]:
            finding = "clearly worse" if scores["verdict"] == "worse" else "not clearly better"
            raise PipelineError(f"{self.model} does not pass: it is {finding} than {self.against}.")


def _as_json(scores: Scores) -> bytes:
    return (json.dumps(scores, indent=1, allow_nan=False) + "\n").encode()
