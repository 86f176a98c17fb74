"""The run of data that has no labels to learn from: a model of the unlearned distance, and a report that says so."""

import json
from typing import cast

import numpy as np

from pipelines.evaluation.metrics import FORMAT_VERSION, Metrics
from pipelines.io.records import Record, as_array
from pipelines.io.text import printable
from pipelines.model.stored import Contents, Description, to_files
from pipelines.reporting.parts import Bullets, Section
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import Features


class UnlearnedRun(Stage):
    """Its data are the report's files, and its arrays the model's."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.settings.data]  # which the report names

    def requires(self) -> Stage:
        return Features.of(self.job)

    def compute(self) -> Record:
        from pipelines.reporting.page import Heading, render_page

        job, application, examples = self.job, self.job.application, Features.of(self.job).examples()
        dataset = examples.dataset
        candidate = next(one for one in job.candidates(dataset) if one.role == "baseline")
        predictor = job.problem.fit(candidate, examples.everything, application.medium)
        description = Description(application.name, candidate.method, examples.recipe, examples.vectors.shape[1])
        contents = Contents(predictor, dataset.schema, examples.features.names, seen=np.empty(0, np.int64))
        files = to_files(description, contents, library=job.settings.data_folder)
        figures = {
            "format_version": FORMAT_VERSION,
            "application": application.name,
            "higher_is_better": True,
            "verdict": "unlearned",
            "deployed": candidate.method,
            "results": {},
            "features": examples.recipe,
            "counts": {"items": len(dataset.items), "tested": 0, "skipped": len(dataset.skipped)},
            "skipped": [{"item": name, "reason": reason} for name, reason in dataset.skipped],
            "cautions": [dataset.unlearnable],
            "notes": dataset.notes,
        }
        page = render_page(
            Heading(application.name, application.title, application.purpose),
            job.problem.measure,
            printable(job.settings.data_path.name),
            cast(Metrics, figures),
            [Section("Notes", parts=[Bullets(dataset.notes)])] if dataset.notes else [],
        )
        texts = {"report.html": page, "metrics.json": json.dumps(figures, indent=1) + "\n"}
        return Record(texts, {name: as_array(content) for name, content in files.items()})
