"""Texts as a pretrained sentence encoder embeds them: with its own pooling, prompts and length."""

import json
import re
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
from pipelines.media.weights import Weights, cannot_run, find_weights, load_network, run_on_best_device, weights_of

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
CUT_NOTE = "the encoder read only its first"
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
_BATCH = 32


class Text(NamedTuple):
    words: str
    is_query: bool  # some encoders put another prompt before a query


def encoder_recipe(backbone: str) -> Recipe:
    weights = find_weights(backbone or DEFAULT_ENCODER, _COMPANIONS)
    if not weights.path.is_dir():
        raise InputError(f"The backbone {backbone} must be a hub name or a folder: an ONNX file has no tokenizer.")
    recipe = ENCODED | weights.recipe
    if _is_e5(weights):
        recipe["prompts"] = "e5"
    return converted_if_default(recipe, DEFAULT_ENCODER, backbone)


def _is_e5(weights: Weights) -> bool:
    """E5 encoders were trained with prefixes that their settings do not name. A renamed copy still has its card."""
    name, card = Path(weights.name).name.lower(), weights.path / "README.md"
    has_its_card = card.is_file() and all(prompt.encode() in card.read_bytes() for prompt in _E5_PROMPTS.values())
    is_instructed = "instruct" in name  # those take a task's description instead
    return not is_instructed and (
        has_its_card or "e5" in re.split("[^a-z0-9]", name) or "intfloat--e5" in str(weights.path)
    )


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
    return _load(recipe["backbone"], recipe["revision"], recipe["companions"], recipe.get("prompts", ""))


@lru_cache(maxsize=1)
def _load(backbone: str, revision: str, companions: str, prompts: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    weights = weights_of({"backbone": backbone, "revision": revision, "companions": companions}, _COMPANIONS)
    try:
        _check_modules(weights)
        load_network(weights)  # which, unlike the library, refuses missing weights
        encoder = SentenceTransformer(
            str(weights.path), device="cpu", local_files_only=True, model_kwargs={"use_safetensors": True}
        ).float()
        if prompts and not any(encoder.prompts.values()):
            encoder.prompts = dict(_E5_PROMPTS)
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

    def run(device: str) -> np.ndarray:
        return np.asarray(encode(words, batch_size=len(words), show_progress_bar=False, device=device), np.float32)

    vectors = run_on_best_device(encoder, run)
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
    notes = [f"{CUT_NOTE} {limit} tokens" if len(own) > limit else "" for own in tokens]
    return [Record({"note": note}, {"vector": vector}) for note, vector in zip(notes, vectors, strict=True)]
