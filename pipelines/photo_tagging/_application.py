"""Photo tagging's reader, features and methods, as the workflow asks for them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.sources import Sources
from pipelines.media.extraction import Recipe
from pipelines.media.images.photos import PhotoReader
from pipelines.media.images.recipes import choose_image_recipe
from pipelines.media.images.tags import unify_spellings
from pipelines.photo_tagging._sidecars import write_sidecars
from pipelines.study.candidates import Candidate, list_candidates
from pipelines.study.settings import Settings
from pipelines.workflow.application import Application

if TYPE_CHECKING:
    import pandas as pd


_SEARCH = {"shrinkage": [0.9, 0.5], "scale": "uniform", "normalize": True}
_LEARNED = {
    "PRCA": {**_SEARCH, "emphasis": [0, 0.5]},
    "RCA": _SEARCH,
    "DCA": {**_SEARCH, "emphasis": [0.5, 0.9]},
}
_UNLEARNED = (
    Candidate("Cosine", "baseline"),
    Candidate("Euclidean", "baseline"),
    Candidate("Frequency", "reference"),
)


class PhotoTaggingApplication(Application):
    name = "photo_tagging"
    title = "Photo tagging"
    measure = "precision@5"
    experiment, model, report = "_experiment:TaggingExperiment", "_model:TaggingModel", "_report:TaggingReport"
    reading_options = ("tag_separator", "min_tag_count")
    exports = ("xmp_dir",)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = PhotoReader(
            sources,
            label_column=settings.label_column,
            group_column=settings.group_column,
            group_pattern=settings.group_pattern,
            split=settings.split,
            separator=settings.options["tag_separator"],
            needs_files=not settings.embeddings,
        ).read(Path(settings.data))
        tag_lists = unify_spellings([item.label for item in dataset.items])
        uses, least = Counter(tag for tags in tag_lists for tag in tags), settings.options["min_tag_count"]
        kept = {tag for tag, count in uses.items() if count >= least}
        if len(kept) < 2:
            raise InputError(
                f"{settings.data}: too few tags to learn from. At least two different ones are needed"
                + f", each on {least} photos" * (least > 1)
                + f"; the {len(tag_lists)} tagged photo(s) have {len(kept)}."
            )
        for item, tags in zip(dataset.items, tag_lists, strict=True):
            item.label = [tag for tag in tags if tag in kept]
        dataset.counts["tags"] = len(kept)
        dataset.notes.append(
            f"There are {len(uses):,} different tags, after merging letter case, separators and plurals."
            + f" The {len(kept):,} that are on {least} photos or more are used." * (least > 1)
        )
        return dataset

    def choose_recipe(self, settings: Settings) -> Recipe:
        return choose_image_recipe(settings.features, settings.backbone)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED)

    def sweep(self, settings: Settings) -> tuple[str, Sequence[float]] | None:
        shares = sorted({0.0, *settings.options["tag_noise"]})
        return ("tag_noise", shares) if len(shares) > 1 else None

    def export(self, table: "pd.DataFrame", items: Sequence[Item], flags: Mapping[str, str]) -> list[str]:
        return write_sidecars(table, items, Path(flags["xmp_dir"])) if flags else []
