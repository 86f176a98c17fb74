"""Tiny SigLIP and CLIP networks with random weights, which need no download."""

WORDS = ["<pad>", "<unk>", "rex", "on", "the", "beach", "red", "green", "blue", "stripes", "<eos>"]


def save_tiny_towers(folder, kind="siglip"):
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
    for part in (network, processor, tokenizer):
        part.save_pretrained(folder)
    return network.eval(), processor, tokenizer
