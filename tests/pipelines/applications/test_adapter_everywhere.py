"""The applications of images, faces, music and two domains, with the adapter as their method."""

import pytest

import pipelines
from tests.examples import write_example


@pytest.mark.slow
@pytest.mark.parametrize(
    "application", ["image_retrieval", "photo_tagging", "music_similarity", "face_verification", "domain_adaptation"]
)
def test_it_is_compared_and_the_model_answers_and_embeds(application, tmp_path):
    flags, items = write_example(application, tmp_path)
    flags |= {"method": "EmbeddingAdapter", "params": {"n_hidden": 16}}
    result = pipelines.run(application, out=tmp_path / "out", **flags)
    assert result.metrics["method"] == "EmbeddingAdapter"
    model = pipelines.load(result.model)
    assert len(model.embed(items)) == model.predict(items)["item"].nunique()
