"""Add a small model of each kind that has none yet, with its answers: python -m tests.stored.write

What is here already is never written again. It stands for the files that users have kept.
"""

import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mlcore
import pipelines
from pipelines.model import folder as model_folder
from pipelines.workflow.registry import APPLICATIONS
from tests import datasets
from tests.encoders import tuning_flags, write_marked_images
from tests.examples import write_example
from tests.towers import save_tiny_towers

HERE = Path(__file__).parent
MODELS = HERE / f"version{model_folder.FORMAT_VERSION}"
ESTIMATORS = MODELS / "mlcore"  # those that no earlier version has
PAIRS = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(30, 1)))[:60]
VARIANTS = {
    "KernelITML-rbf": mlcore.KernelITML(kernel="rbf", low_rank=False, n_landmarks=8),
    "Kernelized": mlcore.Kernelized(n_landmarks=8),
    "POLA-rbf": mlcore.POLA(kernel="rbf", n_landmarks=8),
    "LDML-unconstrained": mlcore.LDML(domain="unconstrained"),
    "RegularizedMetric-parts": mlcore.RegularizedMetric(
        loss=mlcore.objectives.Hinge(0.1), regularizer=mlcore.objectives.Frobenius(1)
    ),
    "MPCKMeans-diagonal": mlcore.MPCKMeans(diagonal=True),
    "AsymmetricTransform-rbf": mlcore.AsymmetricTransform(kernel="rbf"),
    "EmbeddingAdapter": mlcore.EmbeddingAdapter(n_hidden=8),
    "SiameseNetwork": mlcore.SiameseNetwork(hidden=(8,)),
    "NeuralNCA": mlcore.NeuralNCA(hidden=(8,)),
    "NeuralNCA-conv": mlcore.NeuralNCA(network="conv", image_shape=(2, 2), hidden=()),
    **{
        f"UnsupervisedEmbedding-{name}": mlcore.UnsupervisedEmbedding(2, method=name)
        for name in ("mds", "kernel_pca", "isomap", "lle", "eigenmaps")
    },
    "MetricKNN": mlcore.MetricKNN(mlcore.RCA(random_state=0)),
}


def answers(model, rows):
    if isinstance(model, mlcore.NeighborIndex):
        return model.query(rows, 3)[0]
    if isinstance(model, mlcore.PairClassifier):
        return model.decision_function(np.stack([rows, rows[::-1]], axis=1))
    return model.predict_proba(rows) if isinstance(model, mlcore.MetricKNN) else model.pairwise_scores(rows)


def fitted_models(X, y):
    methods = {name: cls() for name in mlcore.__all__ if hasattr(cls := getattr(mlcore, name), "pairwise_scores")}
    for name, method in (methods | VARIANTS).items():
        yield name, method.set_params(**{"random_state": 0} if "random_state" in method.get_params() else {}).fit(X, y)
    yield "PairClassifier", mlcore.PairClassifier(mlcore.ITML(random_state=0)).fit(X[PAIRS], np.equal(*y[PAIRS].T))
    for kind in ("exact", "lsh", "ball_tree", "hnsw"):
        yield f"NeighborIndex-{kind}", mlcore.NeighborIndex(mlcore.LEGO(random_state=0).fit(X, y), kind).build(X)


def write_estimators(folder):
    random, y = np.random.default_rng(0), np.arange(36) % 3
    X = np.abs(random.normal(size=(36, 4)) + 1.5 * np.eye(4)[y]).round(2)
    record = json.loads(path.read_text()) if (path := folder / "answers.json").exists() else {"rows": X[30:34].tolist()}
    labels = np.array(["a", "b", "c"])[y[:30]]
    stored = {path.stem for path in HERE.glob("version*/mlcore/*.safetensors")}
    lacking = {name: model for name, model in fitted_models(X[:30], labels) if name not in stored}
    if not lacking:
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in lacking.items():
        mlcore.save(model, folder / f"{name}.safetensors")
        record[name] = answers(model, np.array(record["rows"])).round(9).tolist()
    path.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in record.items()) + "\n}\n")


def write_tagging_by_name(folder, scratch):
    """Its tiny network is kept beside it, and named by a relative path that a test overrules."""
    save_tiny_towers(folder / "network", taught=True)
    (scratch / "words.txt").write_text("red\nbeach\n")
    write_application(
        "photo_tagging", folder, scratch, features="auto", backbone=folder / "network", vocabulary=scratch / "words.txt"
    )
    model = pipelines.load(folder / "model")
    model.features["backbone"] = "network"
    model.save(folder / "model")


def write_tuned(folder, scratch):
    """As for `write_tagging_by_name`, the backbone is kept beside it."""
    flags = tuning_flags(scratch) | {
        "backbone": shutil.copytree(scratch / "net", folder / "network"),
        "features": "auto",
    }
    write_application("image_retrieval", folder, scratch, write_marked_images(scratch / "marked", 3, seed=1), **flags)
    model = pipelines.load(folder / "model")
    model.features["backbone"] = model.features["tuned"]["backbone"] = "network"
    model.save(folder / "model")


def write_further_kinds(folder, scratch):
    """Passages, topics, and a table with free text and dates."""
    texts = datasets.documents(12).drop(columns="label")
    long_texts = datasets.write(texts.assign(text=(texts["text"] + " ") * 6), scratch / "long.csv")
    write_application("text_retrieval", folder / "passages", scratch / "passages", data=long_texts)
    write_application("text_classification", folder / "topics", scratch / "topics", data=long_texts)
    rows = datasets.documents(43).assign(day=pd.date_range("2024-01-01", periods=43, freq="11D"))
    data, new = datasets.write(rows[:40], scratch / "rows.csv"), datasets.write(rows[40:], scratch / "new.csv")
    flags = {"data": data, "label_column": "label", "method": "LDA", "params": {}}
    write_application("table_classification", folder / "words", scratch / "words", new, **flags)


def write_application(name, folder, scratch, own_items=None, **own_flags):
    flags, items = write_example(name, scratch)
    flags, items = flags | own_flags, own_items or items
    result = pipelines.run(name, out=scratch / "out", cache_dir=scratch / "cache", **flags)
    model = pipelines.load(result.model, cache_dir=scratch / "cache")
    shutil.copytree(result.model, folder / "model")
    (folder / "items").mkdir()
    (shutil.copytree if items.is_dir() else shutil.copyfile)(items, kept := folder / "items" / items.name)
    answers = model.predict(kept, top_k=2).drop(columns="path", errors="ignore")  # which names this machine's folders
    answers.to_csv(folder / "answers.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_estimators(ESTIMATORS)
    for application in (name for name in APPLICATIONS if not (MODELS / name).exists()):
        with tempfile.TemporaryDirectory() as place:
            write_application(application, MODELS / application, Path(place))
    if not (MODELS / "by_name").exists():
        with tempfile.TemporaryDirectory() as place:
            write_tagging_by_name(MODELS / "by_name/photo_tagging", Path(place))
    if not (MODELS / "further").exists():
        with tempfile.TemporaryDirectory() as place:
            write_further_kinds(MODELS / "further", Path(place))
    if not (MODELS / "tuned").exists():
        with tempfile.TemporaryDirectory() as place:
            write_tuned(MODELS / "tuned/image_retrieval", Path(place))
