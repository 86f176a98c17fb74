"""SigLIP and CLIP: networks whose two towers put pictures and words into one space."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from PIL import Image

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders import hub
from pipelines.encoders.encoder import Described, features_of
from pipelines.encoders.heads import DIRECTIONS, Centring, Transformer, principal_directions_of
from pipelines.encoders.images.encoder import MIDDLE_QUARTERS, ImageEncoder
from pipelines.encoders.running import run_in_batches, with_unrounded_pooling
from pipelines.encoders.weights import Weights, cannot_run, load_network, weights_of
from pipelines.options.setup import Setup

_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json")
TOWER_COMPANIONS = hub.Companions(
    settings=("tokenizer_config.json", "preprocessor_config.json"),
    others=(*_VOCABULARIES, "merges.txt", "special_tokens_map.json"),
)
_MODEL_TYPES = ("siglip", "siglip2", "clip")
_PICTURES_A_BATCH, _PHRASES_A_BATCH = 8, 8
_LOCAL = {"local_files_only": True, "trust_remote_code": False}


def has_two_towers(weights: Weights) -> bool:
    """Return True for a whole SigLIP or CLIP model, with the settings that say how to prepare its pictures."""
    if not (weights.path / "preprocessor_config.json").is_file():
        return False
    try:
        return json.loads((weights.path / hub.CONFIG).read_bytes()).get("model_type") in _MODEL_TYPES
    except (ValueError, AttributeError):
        raise InputError(f"The backbone {weights.name} is damaged: its {hub.CONFIG} cannot be read.") from None


class TwoTowers(ImageEncoder):
    """A picture's first block is the network's own embedding, at unit length. Any middle layers follow it."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def encode(self, pictures: Sequence[Image.Image]) -> Features:
        network, with_middle_layers = self._network, self._recipe.get("layers") == "middle"
        try:
            inputs = self._processor(list(pictures), input_data_format="channels_last", return_tensors="pt")
            tower = partial(network.get_image_features, output_hidden_states=with_middle_layers)
            blocks = _run(network, tower, inputs, _PICTURES_A_BATCH)
        except Exception as error:  # each architecture has error types of its own
            raise cannot_run(self._recipe["backbone"], "images", error) from error
        return features_of([Described(own) for own in zip(*blocks, strict=True)])

    def encode_words(self, phrases: Sequence[str]) -> np.ndarray:
        """SigLIP was trained on lower-case text that is padded to its full length, and fails on any other."""
        network, tokenizer = self._network, self._tokenizer
        length = network.config.text_config.max_position_embeddings
        lowered = [phrase.lower() for phrase in phrases]
        inputs = tokenizer(lowered, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
        if network.config.model_type != "clip":
            inputs.pop("attention_mask", None)  # it reads the last token, whether or not that is padding
        return _run(network, network.get_text_features, inputs, _PHRASES_A_BATCH)[0]

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        """Where names stand in for labels, the labelled pictures may be too few to find directions from."""
        words = train.examples.words
        if words is None:
            return super().fit_head(train, setup)
        library = np.vstack([train.vectors, words.unlabelled])
        if setup.get(DIRECTIONS) == 0:
            # Counting the origin as one more row keeps a library of one picture from collapsing to a point.
            return [Centring(library.sum(axis=0) / np.float32(len(library) + 1))]
        directions = train.once("library's directions", lambda: principal_directions_of(library, [words.width]))
        return [directions.leading(setup.get(DIRECTIONS))]

    @cached_property
    def _weights(self) -> Weights:
        return weights_of(self._recipe, TOWER_COMPANIONS)

    @cached_property
    def _network(self) -> Any:
        return _load_towers(self._weights)

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        # Pillow's resizing is named, so that the vectors do not depend on whether torchvision is installed.
        return AutoImageProcessor.from_pretrained(self._weights.path, backend="pil", **_LOCAL)

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        name, folder = self._weights.name, self._weights.path
        if not any((folder / file).is_file() for file in _VOCABULARIES):  # the library would make an empty one
            raise InputError(f"The backbone {name} has no tokenizer, so it cannot read words.")
        try:
            return AutoTokenizer.from_pretrained(folder, **_LOCAL)
        except Exception as error:
            raise cannot_run(name, "words", error) from error


@lru_cache(maxsize=1)
def _load_towers(weights: Weights) -> Any:
    try:
        return with_unrounded_pooling(load_network(weights).float().eval())
    except InputError:
        raise
    except Exception as error:
        raise cannot_run(weights.name, "images", error) from error


def _run(network: Any, tower: Callable[..., Any], inputs: Mapping[str, Any], batch_size: int) -> list[np.ndarray]:
    """Return the embeddings, and then the mean token of each middle layer if the tower gives those."""

    def run(rows: slice, device: str) -> list[np.ndarray]:
        outputs = tower(**{name: own[rows].to(device) for name, own in inputs.items()})
        states = outputs.hidden_states or ()  # state 0 is the input's
        middle = [states[(len(states) - 1) * quarters // 4] for quarters in MIDDLE_QUARTERS] if states else []
        blocks = [outputs.pooler_output.float(), *(one.float().mean(dim=1) for one in middle)]
        return [block.cpu().numpy() for block in blocks]

    batches = run_in_batches(network, run, len(next(iter(inputs.values()))), batch_size)
    embeddings, *middle = map(np.vstack, zip(*batches, strict=True))
    return [toolkit.unit_rows(embeddings), *middle]
