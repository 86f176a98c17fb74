"""Tiny SigLIP and CLIP networks which need no download."""

from tests.photos import COLOURS, PATTERNS, draw

WORDS = ["<pad>", "<unk>", "rex", "on", "the", "beach", "red", "green", "blue", "stripes", "bars", "plain", "<eos>"]


def save_tiny_towers(folder, kind="siglip", *, taught=False):
    """A `taught` one knows the colours of the drawn photos by name."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
    tokens = {"vocab_size": len(WORDS), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": len(WORDS) - 1}
    towers = {
        "text_config": {**sizes, **tokens, "max_position_embeddings": 8},
        "vision_config": {**sizes, "image_size": 32, "patch_size": 8},
    }
    torch.manual_seed(0)
    if kind == "siglip":
        network = transformers.SiglipModel(transformers.SiglipConfig(**towers))
        processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    else:
        network = transformers.CLIPModel(transformers.CLIPConfig(**towers, projection_dim=12))
        processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    splitter = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    splitter.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", len(WORDS) - 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="<pad>")
    if taught:
        _teach_colours(network, processor, tokenizer)
    for part in (network, processor, tokenizer):
        part.save_pretrained(folder)
    return network.eval(), processor, tokenizer


def _teach_colours(network, processor, tokenizer):
    """Each photo's cosine is to be 0.5 with its colour's caption, and 0 with any other."""
    import torch

    kinds = [(colour, pattern) for colour in COLOURS for pattern in PATTERNS] * 2
    pixels = processor([draw(*kind, seed) for seed, kind in enumerate(kinds)], return_tensors="pt")["pixel_values"]
    names = [*COLOURS, *PATTERNS, "rex", "beach", "unknown", "two words", "three more words"]
    captions = [*(f"a photo of {name}." for name in names), *COLOURS]
    tokens = tokenizer(captions, padding="max_length", truncation=True, max_length=8, return_tensors="pt")["input_ids"]
    wanted = torch.tensor(
        [[0.5 * (colour in caption.strip(".").split()) for caption in captions] for colour, _ in kinds]
    )
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(200):
        outputs = network(tokens, pixels)
        optimiser.zero_grad()
        (outputs.image_embeds @ outputs.text_embeds.T - wanted).square().mean().backward()
        optimiser.step()
