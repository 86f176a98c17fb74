"""Texts as a pretrained sentence encoder embeds them: with its own pooling, prompts and length."""

import json
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.features import Recipe
from pipelines.io.keys import content_key
from pipelines.io.records import Record, find_record, write_record
from pipelines.media.converted import CONVERTED, ConvertedNetwork, Original, converted_if_default, is_converted
from pipelines.media.extraction import entry_path
from pipelines.media.hub import Companions
from pipelines.media.weights import Weights, best_device, cannot_run, find_weights, load_network, weights_of

if TYPE_CHECKING:
    import torch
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
_BATCH = 32


class Text(NamedTuple):
    words: str
    is_query: bool  # some encoders put another prompt before a query


def encoder_recipe(backbone: str) -> Recipe:
    weights = find_weights(backbone or DEFAULT_ENCODER, _COMPANIONS)
    if not weights.path.is_dir():
        raise InputError(f"The backbone {backbone} must be a hub name or a folder: an ONNX file has no tokenizer.")
    return converted_if_default(ENCODED | weights.recipe, DEFAULT_ENCODER, backbone)


def is_encoded(recipe: Recipe) -> bool:
    return any(known.items() <= recipe.items() for known in (ENCODED, ENCODED | CONVERTED))


def encode_texts(texts: Sequence[Text], recipe: Recipe, cache: Path, track: Track) -> list[Record]:
    """A `vector` and a `note` for each. Every batch is cached as it is done, by content."""
    paths = {text: entry_path(cache, recipe, content_key(list(text))) for text in texts}
    records = {text: record for text, path in paths.items() if (record := find_record(path))}
    batches = []
    for is_query in (False, True):
        missing = [text for text in paths if text not in records and text.is_query == is_query]
        missing.sort(key=lambda text: -len(text.words))  # a batch is padded to its longest
        batches += [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    if not batches:
        return [records[text] for text in texts]
    encode = _ConvertedEncoder(recipe).encode if is_converted(recipe) else partial(_encode, load_encoder(recipe))
    for batch in track(batches, "Encoding texts") if len(batches) > 1 else batches:
        for text, record in zip(batch, encode(batch), strict=True):
            write_record(paths[text], *record)
            records[text] = record
    return [records[text] for text in texts]


def load_encoder(recipe: Recipe) -> "SentenceTransformer":
    """It is shared, so do not change it."""
    return _load(recipe["backbone"], recipe["revision"], recipe["companions"])


@lru_cache(maxsize=1)
def _load(backbone: str, revision: str, companions: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    weights = weights_of({"backbone": backbone, "revision": revision, "companions": companions}, _COMPANIONS)
    try:
        _check_modules(weights)
        load_network(weights)  # which, unlike the library, refuses missing weights
        encoder = SentenceTransformer(
            str(weights.path), device=best_device(), local_files_only=True, model_kwargs={"use_safetensors": True}
        ).float()
        encoder.encode_document("a trial")
    except InputError:
        raise
    except Exception as error:  # each architecture has error types of its own
        raise cannot_run(weights, "texts", error) from error
    return encoder


def _check_modules(weights: Weights) -> None:
    """The library would import any class that modules.json names, and unpickle a module's weights."""
    listing = weights.path / "modules.json"
    for module in json.loads(listing.read_bytes()) if listing.is_file() else ():
        folder = weights.path / module["path"]
        if not module["type"].startswith("sentence_transformers."):
            raise InputError(f"The backbone {weights.name} has code of its own, {module['type']}, which is never run.")
        if (folder / "pytorch_model.bin").exists() and not (folder / "model.safetensors").exists():
            raise InputError(f"The backbone {weights.name} has pickled weights in {folder}, which are never read.")


def _encode(encoder: "SentenceTransformer", batch: list[Text]) -> list[Record]:
    words, limit = [text.words for text in batch], encoder.max_seq_length or 2**20
    encode = encoder.encode_query if batch[0].is_query else encoder.encode_document
    vectors = np.asarray(encode(words, batch_size=len(words), show_progress_bar=False), np.float32)
    tokens = encoder.tokenizer(words, truncation=True, max_length=limit + 1)["input_ids"]
    return _records(vectors, tokens, limit)


class _ConvertedEncoder:
    """For an encoder without prompts, as the default is."""

    def __init__(self, recipe: Recipe) -> None:
        from tokenizers import Tokenizer

        self._network = ConvertedNetwork(recipe, lambda: _to_convert(load_encoder(recipe)))
        self._limit = self._network.settings["limit"]
        self._tokenizer = Tokenizer.from_str(self._network.settings["tokenizer"])
        self._tokenizer.no_padding()

    def encode(self, batch: list[Text]) -> list[Record]:
        (vectors,) = self._network.run([np.array(own, np.int64) for own in self._tokens(batch, self._limit)])
        return _records(vectors, self._tokens(batch, self._limit + 1), self._limit)

    def _tokens(self, batch: list[Text], most: int) -> list[list[int]]:
        self._tokenizer.enable_truncation(most)
        return [self._tokenizer.encode(text.words).ids for text in batch]


def _to_convert(encoder: "SentenceTransformer") -> Original:
    """It stays unrounded: in 8 bits it would reorder search results, and differ from an exported encoder."""

    def forward(tokens: "torch.Tensor") -> list["torch.Tensor"]:
        return [encoder({"input_ids": tokens})["sentence_embedding"]]

    settings = {"limit": encoder.max_seq_length, "tokenizer": encoder.tokenizer.backend_tokenizer.to_str()}
    example = np.array([encoder.tokenizer("a trial")["input_ids"]])
    return Original(encoder.cpu(), forward, example, [1], settings, in_eight_bits=False)


def _records(vectors: np.ndarray, tokens: Sequence[Sequence[int]], limit: int) -> list[Record]:
    notes = [f"the encoder read only its first {limit} tokens" if len(own) > limit else "" for own in tokens]
    return [Record({"note": note}, {"vector": vector}) for note, vector in zip(notes, vectors, strict=True)]
