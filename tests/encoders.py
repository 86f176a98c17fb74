"""A tiny sentence encoder with random weights, which needs no download."""

import json

from tests.datasets import documents

MOST_TOKENS = 48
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
