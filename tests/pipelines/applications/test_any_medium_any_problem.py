"""Any medium goes with any problem. Nothing here, or in the product, is written for a pair of them."""

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines.labels.classes import Classes
from pipelines.labels.numbers import Quantities
from pipelines.labels.tags import Tags
from pipelines.media.audio import Tracks
from pipelines.media.images import Images
from pipelines.media.tables import Tables
from pipelines.media.text import Documents
from pipelines.problems.baselines import EUCLIDEAN
from pipelines.problems.classification import Classification
from pipelines.problems.regression import Regression
from pipelines.problems.retrieval import Retrieval
from pipelines.problems.tagging import Tagging
from pipelines.training.candidates import Methods
from pipelines.workflow.declaring import Application, PipelineTask
from tests import media, photos

KINDS = ("first", "second", "third")
N_ITEMS, N_NEW = 36, 3


def picture(kind, seed, folder):
    photos.draw(list(photos.COLOURS)[kind], photos.PATTERNS[kind], seed).save(folder / f"{seed}.png")
    return {"path": f"{seed}.png"}


def tune(kind, seed, folder):
    media.write_tune(folder / f"{seed}.flac", list(media.TIMBRES)[kind], seed, seconds=1.5)
    return {"path": f"{seed}.flac"}


def text(kind, seed, folder):
    random = np.random.default_rng(seed)
    words = [f"topic{kind}x{n}" for n in random.integers(8, size=6)] + [f"any{n}" for n in random.integers(40, size=6)]
    return {"id": f"text-{seed}", "text": " ".join(words)}


def row(kind, seed, folder):
    values = 6 * np.eye(4)[kind] + np.random.default_rng(seed).normal(size=4)
    return {"id": f"row-{seed}", **dict(zip("abcd", values, strict=True))}


MEDIA = {
    "images": (Images(), picture),
    "text": (Documents(), text),
    "audio": (Tracks(), tune),
    "tables": (Tables(), row),
}
# For each problem: its labels, its method, and the cell that labels an item of each kind.
PROBLEMS = {
    "classification": (Classification(), Classes(), "RCA", {"label": KINDS}),
    "tagging": (Tagging(), Tags(), "RCA", {"tags": [f"{kind}; {kind} too" for kind in KINDS]}),
    "retrieval": (Retrieval(), Classes(), "RCA", {"label": KINDS}),
    "regression": (Regression(), Quantities(), "MLKR", {"target": [0.0, 10.0, 20.0]}),
}


def declare(name, medium, labels, problem, method):
    methods = Methods(learned={method: {}}, unlearned=[EUCLIDEAN])
    application = Application(name=name, medium=medium, labels=labels, problem=problem, methods=methods)
    type(name, (PipelineTask,), {"application": application, "__doc__": name})


def write_items(folder, make, seeds, cells):
    folder.mkdir()
    rows = [make(seed % 3, seed, folder) | {name: own[seed % 3] for name, own in cells.items()} for seed in seeds]
    pd.DataFrame(rows).to_csv(folder / "items.csv", index=False)
    return folder


def kind_named_by(answers):
    """An answer is a class, a tag, a number, or an item with its class."""
    best = answers[answers["rank"] == 1]
    said = best["label" if "label" in best else "prediction"]
    return [KINDS.index(one.removesuffix(" too")) if isinstance(one, str) else round(one / 10) for one in said]


@pytest.mark.parametrize("problem_name", PROBLEMS)
@pytest.mark.parametrize("medium_name", MEDIA)
def test_a_declaration_is_a_whole_pipeline(medium_name, problem_name, tmp_path):
    (medium, make), (problem, labels, method, cells) = MEDIA[medium_name], PROBLEMS[problem_name]
    name = f"{problem_name}_of_{medium_name}"
    declare(name, medium, labels, problem, method)

    data = write_items(tmp_path / "data", make, range(N_ITEMS), cells)
    result = pipelines.run(name, data=data, out=tmp_path / "out", features="classic")
    assert result.metrics["counts"]["items"] == N_ITEMS
    assert {method, "Euclidean"} <= result.metrics["results"].keys()
    assert result.metrics["job"]["advantage"]["ci95"][0] > 0
    assert method in result.report.read_text(encoding="utf-8")

    model, new = pipelines.load(result.model), write_items(tmp_path / "new", make, range(900, 900 + N_NEW), {})
    assert kind_named_by(model.predict(new)) == [0, 1, 2]
    listed = pd.read_csv(data / "items.csv").iloc[:, 0].tolist()
    nearest = model.search(like=listed[0], top_k=3)["item"]
    assert [listed.index(item) % 3 for item in nearest] == [0, 0, 0]
