"""The script that one would write with transformers alone: python plain_siglip.py MODEL FOLDER RESULT.npy"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

BATCH = 16


@torch.inference_mode()
def embed_photos(name: str, paths: list[Path]) -> np.ndarray:
    network, processor, batches = AutoModel.from_pretrained(name), AutoImageProcessor.from_pretrained(name), []
    for start in range(0, len(paths), BATCH):
        pictures = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        batches.append(network.get_image_features(**processor(pictures, return_tensors="pt")).pooler_output)
    return torch.nn.functional.normalize(torch.cat(batches)).numpy()


@torch.inference_mode()
def embed_words(name: str, phrases: list[str]) -> np.ndarray:
    network, lowered = AutoModel.from_pretrained(name), [phrase.lower() for phrase in phrases]
    tokens = AutoTokenizer.from_pretrained(name)(lowered, padding="max_length", max_length=64, truncation=True)
    batches = torch.tensor(tokens["input_ids"]).split(BATCH)
    return torch.cat([network.get_text_features(batch).pooler_output for batch in batches]).numpy()


if __name__ == "__main__":
    np.save(sys.argv[3], embed_photos(sys.argv[1], sorted(Path(sys.argv[2]).iterdir())))
