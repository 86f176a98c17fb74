"""Networks give the same in batches, on several cores, and nearly the same in bfloat16."""

import numpy as np
import pytest
import torch

from pipelines.encoders import running
from pipelines.io.records import read_record
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.media.words import BUILT_IN, caption_of


@pytest.mark.parametrize(
    ("width", "has_bfloat16", "is_rounded"), [(20, True, False), (2300, False, False), (2300, True, True)]
)
def test_batches_keep_their_order_and_only_a_large_network_is_rounded(width, has_bfloat16, is_rounded, monkeypatch):
    monkeypatch.setattr(running, "has_bfloat16", lambda: has_bfloat16)
    torch.manual_seed(0)
    network, rows, n_threads = torch.nn.Linear(width, width), torch.randn(11, width), torch.get_num_threads()
    batches = running.run_in_batches(network, lambda batch, _: network(rows[batch]).float().numpy(), len(rows), 3)
    error = np.abs(np.vstack(batches) - network(rows).detach().numpy()).max()
    assert 1e-4 < error < 0.03 if is_rounded else error < 1e-4
    assert torch.get_num_threads() == n_threads


def test_the_attention_that_pools_stays_in_float32():
    layer, tokens = torch.nn.MultiheadAttention(8, 2), torch.randn(5, 8)
    expected = layer(tokens[:1], tokens, tokens)[0]
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(running.with_unrounded_pooling(layer)(tokens[:1], tokens, tokens)[0], expected)


def test_the_wheel_has_a_vector_for_each_built_in_word():
    about, arrays = read_record(BUILT_IN)
    assert about["captions"] == list(map(caption_of, EVERYDAY_WORDS))
    np.testing.assert_allclose(np.linalg.norm(arrays["vectors"].astype(float), axis=1), [1] * len(EVERYDAY_WORDS), 1e-3)
