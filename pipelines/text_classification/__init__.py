"""Give each text its class or its tags, with the similar texts as the reason. Without labels, find its topics."""

from dataclasses import dataclass

from pipelines.datasets.dataset import TAGS
from pipelines.datasets.features import Recipe
from pipelines.labels.classes_or_tags import NONE, ClassesOrTags
from pipelines.media.text import SUITS, Documents
from pipelines.options.settings import Settings
from pipelines.problems.baselines import COSINE
from pipelines.problems.tagging import FREQUENCY, Tagging
from pipelines.text_classification.classifier import LINEAR_PROBE
from pipelines.text_classification.problem import TextClasses
from pipelines.text_classification.report import class_report, tag_report
from pipelines.text_classification.topics import Topics
from pipelines.training.candidates import Methods
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, Variant, run_if_named

__all__ = ["Predict", "Score", "Search", "TextClassification"]

_RCA = {"shrinkage": [0.9, 0.5], "scale": "uniform", "normalize": True}


@dataclass(frozen=True, kw_only=True)
class _Texts(Documents):
    items = "texts"

    def recipe_for_data(self, recipe: Recipe, found: Recipe, settings: Settings) -> Recipe:
        return super().recipe_for_data(recipe, {SUITS: "whole"}, settings)


class TextClassification(PipelineTask):
    """A vote of similar texts under an adapted embedding, against the frozen one and a linear probe."""

    application = Application(
        name="text_classification",
        title="Text classification",
        medium=_Texts(),
        labels=ClassesOrTags(),
        problem=TextClasses(),
        methods=Methods(learned={"EmbeddingAdapter": {}}, unlearned=[COSINE, LINEAR_PROBE]),
        report=class_report,
        starts_with_few_labels=True,
        variants={
            TAGS: Variant(
                Tagging(),
                Methods(learned={"RCA": _RCA, "EmbeddingAdapter": {}}, unlearned=[COSINE, FREQUENCY]),
                tag_report,
            ),
            NONE: Variant(Topics(), Methods(learned={}, unlearned=[COSINE])),
        },
    )


run_if_named(TextClassification)
