"""Documents: with a class each, or with judged queries."""

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.dataset import GALLERY, QUERY, Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import make_ids_distinct
from pipelines.io.sheets.arrays import sheet_of_frame
from pipelines.io.sources import Sources
from pipelines.media.medium import Medium, Reading, unknown_recipe
from pipelines.media.text.encoded import EncodedPart, encoded_features
from pipelines.media.text.encoder import Text, encoder_recipe, is_encoded
from pipelines.media.text.reading import DocumentReader
from pipelines.media.text.weighting import fit_tf_idf, lsa_directions
from pipelines.media.transformers import Transformer
from pipelines.options import parsers
from pipelines.options.flags import EVERY_COMMAND, Command, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

if TYPE_CHECKING:
    import pandas as pd

TERMS: Recipe = {"medium": "text", "name": "word-count", "version": 1}
QUERY_ID = "query"
_CHARACTERS_SHOWN = 500


def wants_encoder(settings: Settings) -> bool:
    if settings.features == "classic" and settings.backbone:
        raise InputError("--backbone has no use with --features classic. Leave one of them out.")
    return settings.features == "pretrained" or bool(settings.backbone)


def is_embedded(examples: Examples) -> bool:
    """Whether the documents have a pretrained embedding: the encoder's, or the user's own."""
    return examples.recipe["name"] != TERMS["name"]


@dataclass(frozen=True, kw_only=True)
class Documents(Medium):
    """A metric sees their TF-IDF vectors or, given a number of directions, their LSA; or else their embeddings."""

    items = "documents"
    takes_texts = True

    text_column: str = flag(
        "The column that holds the text. Default: text, or a name like it; for new items, as in training.",
        commands=EVERY_COMMAND,
    )
    qrels: str = flag(
        "TREC judgements, with a file of queries beside them. Default: a qrels file in the folder, else labels.",
        parsers.path,
    )
    language: str = flag("The language to stem words by, or none.", parsers.lower_case, default="english")
    query: str | None = flag(
        "Free text to search for, in place of --items.",
        parsers.text,
        default=None,
        commands=(Command.PREDICT, Command.ADD),
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        reader = DocumentReader(
            *settings.columns,
            text_column=self.text_column,
            qrels=self.qrels,
            needs_text=not settings.embeddings,
            corrections=settings.corrections,
        )
        return reader.read(settings.data_path, sources)

    def typed_queries(self, reading: Reading) -> Dataset | None:
        if self.query is None:
            return None
        if reading.has_embeddings:
            raise InputError("This model was built on your own embeddings, so it cannot read --query.")
        return Dataset([Item(QUERY_ID, content=self.query, split=QUERY)])

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        return Dataset(self._reader(reading).documents(path, reading.sources, labelled=False))

    def read_frame(self, frame: "pd.DataFrame", reading: Reading) -> Dataset:
        return Dataset(self._reader(reading).framed(sheet_of_frame(frame, "The DataFrame")))

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        labelled = not reading.schema.judged
        dataset = Dataset(self._reader(reading).documents(path, reading.sources, labelled=labelled))
        make_ids_distinct(dataset.items, path)
        return drop_unlabelled(dataset) if labelled else dataset

    def _reader(self, reading: Reading) -> DocumentReader:
        text_column = self.text_column or reading.schema.text_column
        return DocumentReader(*reading.columns, text_column=text_column, needs_text=not reading.has_embeddings)

    def recipe(self, settings: Settings) -> Recipe:
        recipe = encoder_recipe(settings.backbone) if wants_encoder(settings) else TERMS
        return recipe | {"language": self.language}

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        from pipelines.media.text.terms import count_terms

        if is_encoded(recipe):
            is_judged = dataset.schema.judged
            texts = [
                Text(item.content, is_query=item.split != GALLERY if is_judged else item.split == QUERY)
                for item in dataset.items
            ]
            return encoded_features(texts, recipe, cache, track)
        if not TERMS.items() <= recipe.items():
            raise unknown_recipe(recipe)
        return count_terms([item.content for item in dataset.items], recipe["language"], track)

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        if is_embedded(train.examples):
            return [EncodedPart(train.examples.features.blocks[0])]
        weighting = train.shared(fit_tf_idf)
        if not setup.n_directions:
            return [weighting]
        return [replace(weighting, directions=train.shared(lsa_directions)[:, : setup.n_directions])]

    def show(self, examples: Examples, row: int) -> str:
        item = examples.items[row]
        text = " ".join((item.content or "")[:1000].split())
        has_spaces = " " in text[:100]
        text = textwrap.shorten(text, 170, placeholder=" …") if has_spaces else text[:120]
        return f"[{item.label}] {text}" if isinstance(item.label, str) else text

    def summary(self, examples: Examples, row: int) -> str:
        text = " ".join((examples.items[row].content or "")[:2000].split())
        return text if len(text) <= _CHARACTERS_SHOWN else f"{text[:_CHARACTERS_SHOWN]} …"
