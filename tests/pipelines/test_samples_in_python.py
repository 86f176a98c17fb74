import pytest

import pipelines

TABLES = {"ranking": (569, 30), "kernel_regression": (1030, 8), "clustering": (150, 4), "domain_adaptation": (1797, 64)}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in TABLES else pytest.mark.slow)
        for name in pipelines.samples.names()
        if name != "photo_tagging"
    ],
)
def test_a_sample_comes_as_rows_with_their_labels(name):
    sample = pipelines.samples.load(name)
    assert sample.data.shape[0] == len(sample.target) == len(sample.ids) == len(sample.groups) >= 80
    assert sample.data.shape == TABLES.get(name, sample.data.shape)
    assert sample.path.is_dir()
    if name == "clustering":
        left, right = sample.target[sample.pairs.indices.T]
        assert (sample.pairs.similar == (left == right)).all()
    if name == "domain_adaptation":
        assert sample.source_data.shape == (len(sample.source_target), 784)
