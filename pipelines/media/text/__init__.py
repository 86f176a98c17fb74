"""Documents and other texts."""

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.counts import unit_length
from pipelines.datasets.dataset import GALLERY, QUERY, Dataset, Item, Judgement
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features, Matrix, Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder, unknown_recipe
from pipelines.encoders.hub import Unavailable
from pipelines.encoders.text.sentences import EncodedPart, SentenceEncoder, Text, encoder_recipe, is_encoded
from pipelines.encoders.weights import cannot_run
from pipelines.io.keys import content_key
from pipelines.io.sheets.arrays import sheet_of_frame
from pipelines.io.text import some
from pipelines.media.medium import Medium
from pipelines.media.store import Decoded, FeatureStore, stored_features
from pipelines.media.text.leaks import mark_near_copies, remove_telling_headers
from pipelines.media.text.passages import PASSAGE_WORDS, in_passages
from pipelines.media.text.reading import BLANK_NOTE, listed_documents, open_collection, open_documents
from pipelines.options import parsers
from pipelines.options.flags import EVERY_COMMAND, Command, flag
from pipelines.options.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

TERMS: Recipe = {"medium": "text", "name": "word-count", "version": 1}
QUERY_ID = "query"
SUITS = "suits"  # in a dataset's recipe, where the encoder is the better default: "whole", "judged" or "passages"
_CHARACTERS_SHOWN = 500
_FEW = 32  # texts. A model encodes up to so many without the cache, as files would cost it more than they save
_BATCH = 256


def wants_encoder(settings: Settings) -> bool:
    if settings.features == "classic" and settings.backbone:
        raise InputError("--backbone has no use with --features classic. Leave one of them out.")
    return settings.features == "pretrained" or bool(settings.backbone)


def is_embedded(examples: Examples) -> bool:
    """Return True if the documents have a pretrained embedding: an encoder's, or the user's own."""
    return examples.recipe["name"] != TERMS["name"]


@dataclass(frozen=True, kw_only=True)
class Documents(Medium):
    items = "documents"
    takes_texts = True
    stranger_margin = 1.0

    text_column: str = flag(
        "The column that holds the text. Default: text, or a name like it; for new items, as in training.",
        commands=EVERY_COMMAND,
    )
    language: str = flag("The language to stem words by, or none.", parsers.lower_case, default="english")
    query: str | None = flag(
        "Free text to search for, in place of --items.",
        parsers.text,
        default=None,
        commands=(Command.PREDICT, Command.ADD),
    )

    def typed_queries(self, reading: Reading) -> Dataset | None:
        if self.query is None:
            return None
        if not reading.needs_content:
            raise InputError("This model was built on your own embeddings, so it cannot read --query.")
        return Dataset([Item(QUERY_ID, content=self.query, split=QUERY)])

    def open(self, path: Path, reading: Reading) -> Catalogue:
        return open_documents(path, self._text_column(reading), reading)

    def takes_frames(self, reading: Reading) -> bool:
        return True

    def open_frame(self, frame: "pd.DataFrame", reading: Reading) -> Catalogue:
        return listed_documents(sheet_of_frame(frame, "The DataFrame"), self._text_column(reading), reading)

    def open_judged(
        self, data: Path, beside: Path, judged: Sequence[Judgement], reading: Reading
    ) -> tuple[Catalogue, list[Item], list[Item]]:
        return open_collection(data, beside, judged, self.text_column, reading)

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        dataset = super().finish(catalogue, reading)
        if blank := [item.id for item in dataset.items if item.note.startswith(BLANK_NOTE)]:
            dataset.cautions.append(f"Some pages have no text, and may be scans, in: {some(blank)}.")
        if not reading.trained:
            remove_telling_headers(dataset)
            dataset.schema.text_column = self.text_column
        return dataset

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        if not dataset.schema.judged:
            mark_near_copies(dataset.items)

    def recipe(self, settings: Settings) -> Recipe:
        recipe = encoder_recipe(settings.backbone) if wants_encoder(settings) else TERMS
        return recipe | {"language": self.language}

    def recipe_for_data(self, recipe: Recipe, found: Recipe, settings: Settings) -> Recipe:
        """`--features auto` takes the encoder where reading found that it suits, or offline word counts."""
        suits = found.get(SUITS)
        takes_its_methods = "embeddingadapter" in settings.method or not (settings.method or settings.params)
        if (
            suits
            and settings.features == "auto"
            and not is_encoded(recipe)
            and (takes_its_methods or suits != "judged")
        ):
            try:
                recipe = encoder_recipe("") | {"language": self.language}
            except Unavailable as error:
                print(f"Using word counts. {error}", file=sys.stderr)
        if suits and is_encoded(recipe):
            recipe = recipe | {"long": "pieces"}
        is_divided = suits == "passages" or (suits == "judged" and is_encoded(recipe))
        return recipe | {"passages": PASSAGE_WORDS} if is_divided else recipe

    def divided(self, dataset: Dataset, recipe: Recipe) -> Dataset:
        return in_passages(dataset) if "passages" in recipe else dataset

    def plain_vectors(self, features: Features, recipe: Recipe) -> Matrix:
        is_counts = recipe["name"] == TERMS["name"]
        return unit_length(features.vectors) if is_counts else EncodedPart(features.blocks[0]).apply(features.vectors)

    def encoder(self, recipe: Recipe) -> Encoder:
        from pipelines.encoders.text.terms import WordCounter

        if recipe == GIVEN or is_encoded(recipe):
            return SentenceEncoder(recipe)
        if not TERMS.items() <= recipe.items():
            raise unknown_recipe(recipe)
        return WordCounter(recipe["language"])

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        from pipelines.encoders.text.terms import with_word_counts

        is_judged = dataset.schema.judged
        texts = [
            Text(item.content, item.split != GALLERY if is_judged else item.split == QUERY) for item in dataset.items
        ]
        if not is_encoded(recipe):
            return encoder.encode(texts)
        embedded = encoder.encode(texts) if len(texts) <= _FEW else _embed_cached(texts, recipe, encoder, cache, track)
        return with_word_counts(embedded, texts, recipe["language"])

    def _text_column(self, reading: Reading) -> str:
        return self.text_column or (reading.trained.text_column if reading.trained else "")

    def show(self, examples: Examples, row: int) -> str:
        item = examples.items[row]
        text = " ".join((item.content or "")[:1000].split())
        has_spaces = " " in text[:100]
        text = textwrap.shorten(text, 170, placeholder=" …") if has_spaces else text[:120]
        return f"[{item.label}] {text}" if isinstance(item.label, str) else text

    def summary(self, examples: Examples, row: int) -> str:
        text = " ".join((examples.items[row].content or "")[:2000].split())
        return text if len(text) <= _CHARACTERS_SHOWN else f"{text[:_CHARACTERS_SHOWN]} …"


def _embed_cached(texts: Sequence[Text], recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
    items = [Item("", digest=content_key(list(text)), content=text) for text in texts]
    by_length = sorted(items, key=lambda item: -len(item.content.words))  # a batch is padded to its longest text
    records = FeatureStore(cache, {name: own for name, own in recipe.items() if name != "passages"}).fill(
        by_length, lambda item: Decoded(item.content), encoder, _BATCH, track
    )
    features = stored_features(items, records)
    if features.failures:
        raise cannot_run(recipe["backbone"], "texts", ValueError(next(iter(features.failures.values()))))
    return features
