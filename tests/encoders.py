"""Tiny networks with random weights, which need no download."""

import json

import numpy as np
from PIL import Image

from tests.datasets import documents

MOST_TOKENS = 48
TWO_DIRECTIONS = {"method": "RCA", "params": {"n_directions": 2}}  # too few for a map to see the patterns
PROMPTS = {"query": "ask ", "document": "tell "}


def save_tiny_encoder(folder, *, pooling="mean", seed=0):
    """It is written in the layout of the hub's models, and knows the words of `documents`."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for text in documents()["text"] for word in text.split()} | {"ask", "tell"})
    vocabulary = {word: number for number, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    BertTokenizer(vocabulary).save_pretrained(folder)
    modules = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]
    settings = {
        "modules.json": [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (path, kind) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": MOST_TOKENS},
        "config_sentence_transformers.json": {"prompts": PROMPTS},
        "1_Pooling/config.json": {
            "word_embedding_dimension": 64,
            "pooling_mode_cls_token": pooling == "cls",
            "pooling_mode_mean_tokens": pooling == "mean",
        },
    }
    (folder / "1_Pooling").mkdir(exist_ok=True)
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def save_tiny_vit(folder):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, patch_size=4, image_size=24)
    Dinov2Model(config).save_pretrained(folder)


def write_marked_images(folder, count, seed=0):
    """A fine pattern tells the class, on backgrounds of any colour."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices((24, 24))
    patterns = {"stripes": rows % 2, "bars": columns % 2, "checks": (rows + columns) % 2}
    for number in range(count):
        name = list(patterns)[number % 3]
        pixels = random.normal(random.uniform(60, 160, 3), 8, size=(24, 24, 3)) + 40 * patterns[name][..., None]
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name / f"{random.bytes(6).hex()}.png")
    return folder


def tuning_flags(folder):
    save_tiny_vit(folder / "net")
    write_marked_images(folder / "images/train", 240)
    write_marked_images(folder / "images/test", 45, seed=2)
    return {"data": folder / "images", "backbone": folder / "net", "tune": True} | TWO_DIRECTIONS
