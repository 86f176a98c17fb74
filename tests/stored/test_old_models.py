"""Models saved in each format version open, and answer as they did."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mlcore
import pipelines
from pipelines.workflow.registry import APPLICATIONS
from tests.stored.write import FOLDER, answers

HERE = Path(__file__).parent


def named(path):
    return str(path.relative_to(HERE).with_suffix(""))


@pytest.mark.parametrize("path", sorted(HERE.glob("version*/mlcore/*.safetensors")), ids=named)
def test_an_estimator_answers_as_it_did(path):
    record = json.loads((path.parent / "answers.json").read_text())
    assert_allclose(answers(mlcore.load(path), np.array(record["rows"])), record[path.stem], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("folder", sorted(path.parent for path in HERE.glob("version*/*/model")), ids=named)
def test_an_applications_model_answers_as_it_did(folder, tmp_path):
    pipelines.load(folder / "model").save(tmp_path / "again")
    found = pipelines.load(tmp_path / "again").predict(next((folder / "items").iterdir()), top_k=2)
    # Decoders differ a little between releases.
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(found.to_csv(index=False))), pd.read_csv(folder / "answers.csv"), rtol=1e-2, atol=1e-2
    )


def test_every_kind_has_a_stored_model():
    kinds = [name for name in mlcore.__all__ if hasattr(getattr(mlcore, name), "get_params")]
    lacking = [name for name in kinds if not list(FOLDER.glob(f"mlcore/{name}[-.]*"))] + [
        name for name in APPLICATIONS if not (FOLDER / name).is_dir()
    ]
    assert lacking == [], "Add them: python -m tests.stored.write"
