"""Texts as a pretrained sentence encoder embeds them: with its own pooling, prompts and length."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix, Recipe
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.encoders.hub import Companions
from pipelines.encoders.running import run_in_batches
from pipelines.encoders.weights import (
    Weights,
    cannot_run,
    find_weights,
    is_pretrained,
    load_network,
    weights_of,
)
from pipelines.options.setup import Setup

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODED: Recipe = {"medium": "text", "name": "pretrained", "version": 1}
_COMPANIONS = Companions(
    settings=("tokenizer_config.json", "sentence_bert_config.json", "1_Pooling/config.json", "modules.json"),
    others=(
        "config_sentence_transformers.json",
        *(f"{number}_Dense/{file}" for number in (2, 3) for file in ("config.json", "model.safetensors")),
        "tokenizer.json",
        "vocab.txt",
        "vocab.json",
        "merges.txt",
    ),
)
CUT_NOTE = "the encoder read only its first"
_SHORTEST_HALVED = 20  # characters
_CHARACTERS_A_BATCH, _TEXTS_A_BATCH = 4000, (4, 64)
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}
_ONE_TOKENIZER = threading.Lock()  # each call changes its settings
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


@toolkit.storable("EncodedPart")
@dataclass(frozen=True, eq=False)
class EncodedPart:
    """Takes the embedding, at unit length. The user's own embeddings come dense, and without words."""

    width: int

    def apply(self, vectors: Matrix) -> np.ndarray:
        dense = vectors[:, : self.width].toarray() if scipy.sparse.issparse(vectors) else vectors
        return toolkit.unit_rows(dense.astype(np.float32, copy=False))

    def counts(self, vectors: Matrix) -> scipy.sparse.csr_array | None:
        return vectors[:, self.width :] if scipy.sparse.issparse(vectors) else None


class Text(NamedTuple):
    words: str
    is_query: bool  # some encoders put another prompt before a query

    @property
    def task(self) -> str:
        return "query" if self.is_query else "document"


def encoder_recipe(backbone: str) -> Recipe:
    weights = find_weights(backbone or DEFAULT_ENCODER, _COMPANIONS)
    if not weights.path.is_dir():
        raise InputError(f"The backbone {backbone} must be a hub name or a folder: an ONNX file has no tokenizer.")
    recipe = ENCODED | weights.recipe
    if _is_e5(weights):
        recipe["prompts"] = "e5"
    return recipe


def _is_e5(weights: Weights) -> bool:
    """E5 encoders were trained with prefixes that their settings do not name. A renamed copy still has its card."""
    name, card = Path(weights.name).name.lower(), weights.path / "README.md"
    has_its_card = card.is_file() and all(prompt.encode() in card.read_bytes() for prompt in _E5_PROMPTS.values())
    is_instructed = "instruct" in name  # those take a task's description instead
    return not is_instructed and (
        has_its_card or "e5" in re.split("[^a-z0-9]", name) or "intfloat--e5" in str(weights.path)
    )


class SentenceEncoder(Encoder):
    """Takes a `Text`, and gives its embedding. Its head keeps that, at unit length."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    @cached_property
    def network(self) -> SentenceTransformer:
        """Other encoders may share it, so do not change it."""
        return load_sentence_network(weights_of(self._recipe, _COMPANIONS), self._recipe.get("prompts", ""))

    def encode(self, texts: Sequence[Text]) -> Features:
        """A text that is longer than the network reads is cut, or if the recipe says so is the mean of its pieces."""
        if self._recipe.get("long") == "pieces":
            pieces = [list(self._pieces(text)) for text in texts]
            starts = np.cumsum([0, *map(len, pieces[:-1])])
            vectors = np.add.reduceat(self._embed([piece for own in pieces for piece in own]), starts)
            vectors, notes = vectors / np.array(list(map(len, pieces)), np.float32)[:, None], {}
        else:
            vectors = self._embed(texts)
            notes = {row: f"{CUT_NOTE} {self._limit} tokens" for row, text in enumerate(texts) if self._is_long(text)}
        return Features(list(range(len(texts))), vectors, [vectors.shape[1]], {}, notes=notes)

    @property
    def _limit(self) -> int:
        return self.network.max_seq_length or 2**20

    def _is_long(self, text: Text) -> bool:
        prompted = (_prompt_for(self.network, text.task) or "") + text.words
        with _ONE_TOKENIZER:
            tokens = self.network.tokenizer(prompted, truncation=True, max_length=self._limit + 1)["input_ids"]
        return len(tokens) > self._limit

    def _pieces(self, text: Text) -> Iterator[Text]:
        """Halve the text at a space until each piece fits."""
        if len(text.words) < _SHORTEST_HALVED or not self._is_long(text):
            yield text
            return
        middle = len(text.words) // 2
        space = text.words.find(" ", middle, middle + middle // 2)
        cut = space if space > 0 else middle
        for words in (text.words[:cut], text.words[cut:]):
            yield from self._pieces(text._replace(words=words))

    def _embed(self, texts: Sequence[Text]) -> np.ndarray:
        found: dict[Text, np.ndarray] = {}
        for task in _PROMPT_NAMES:
            # A batch is padded to its longest text.
            if own := sorted((text for text in texts if text.task == task), key=lambda text: -len(text.words)):
                found |= dict(zip(own, _encode(self.network, [text.words for text in own], task), strict=True))
        return np.array([found[text] for text in texts], np.float32)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [EncodedPart(train.examples.features.blocks[0])]


def is_encoded(recipe: Recipe) -> bool:
    return recipe.get("medium") == "text" and is_pretrained(recipe)


def _encode(network: SentenceTransformer, texts: list[str], task: str) -> np.ndarray:
    """Do as the library's `encode_query` and `encode_document` do, which threads cannot share."""
    from sentence_transformers.util import batch_to_device

    batch_size = int(np.clip(_CHARACTERS_A_BATCH * len(texts) // (sum(map(len, texts)) + 1), *_TEXTS_A_BATCH))

    def run(rows: slice, device: str) -> np.ndarray:
        with _ONE_TOKENIZER:
            tokens = network.preprocess(texts[rows], prompt=_prompt_for(network, task), task=task)
        embedded = network(batch_to_device(tokens, device), task=task)["sentence_embedding"]
        return embedded[:, : network.truncate_dim].float().cpu().numpy()

    return np.vstack(run_in_batches(network, run, len(texts), batch_size))


def _prompt_for(network: SentenceTransformer, task: str) -> str | None:
    names = (*_PROMPT_NAMES[task], network.default_prompt_name)
    return next((network.prompts[name] for name in names if name in network.prompts), None)


@lru_cache(maxsize=1)
def load_sentence_network(weights: Weights, prompts: str) -> SentenceTransformer:
    from sentence_transformers import SentenceTransformer

    try:
        _check_modules(weights)
        load_network(weights)  # which, unlike the library, refuses missing weights
        encoder = (
            SentenceTransformer(
                str(weights.path), device="cpu", local_files_only=True, model_kwargs={"use_safetensors": True}
            )
            .float()
            .eval()
        )
        if prompts and not any(encoder.prompts.values()):
            encoder.prompts = dict(_E5_PROMPTS)
        encoder.encode_document("a trial")
    except InputError:
        raise
    except Exception as error:  # each architecture has error types of its own
        raise cannot_run(weights.name, "texts", error) from error
    return encoder


def _check_modules(weights: Weights) -> None:
    """Refuse what the library would run: any class that modules.json names, and pickled weights."""
    listing = weights.path / "modules.json"
    for module in json.loads(listing.read_bytes()) if listing.is_file() else ():
        folder = weights.path / module["path"]
        if not module["type"].startswith("sentence_transformers."):
            raise InputError(f"The backbone {weights.name} has code of its own, {module['type']}, which is never run.")
        if (folder / "pytorch_model.bin").exists() and not (folder / "model.safetensors").exists():
            raise InputError(f"The backbone {weights.name} has pickled weights in {folder}, which are never read.")
