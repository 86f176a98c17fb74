"""The bundled samples as arrays, for notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sklearn.utils import Bunch

    from pipelines.datasets.dataset import Dataset

__all__ = ["load", "names"]


def names() -> list[str]:
    """Return the samples' names, which are the applications'."""
    from pipelines.workflow.registry import APPLICATIONS

    return list(APPLICATIONS)


def load(name: str, *, features: str = "classic", cache_dir: str | Path | None = None) -> "Bunch":
    """Read a bundled sample and describe its items, as its pipeline does.

    Parameters
    ----------
    name : str
        One of `names()`.
    features : {"classic", "pretrained"}, default="classic"
        For images. "pretrained" downloads a network.
    cache_dir : str or path, default=None
        Where extracted features are kept. The default is the user's cache folder.

    Returns
    -------
    Bunch
        `path` is the sample's folder. `data` has a row an item: unscaled features, or sparse counts for text and
        traces; for recordings, a row a window. `target` holds labels, numbers or lists of tags, and `ids` and
        `groups` likewise follow the rows. `feature_names` is empty where the columns have none. Clustering adds
        `pairs`, as `Pairs`. Domain adaptation holds the target domain, and adds `source_data` and `source_target`.
    """
    import numpy as np
    from sklearn.utils import Bunch

    from pipelines._progress import show_progress
    from pipelines.training.reading import read_examples
    from pipelines.workflow.root import root_task_type

    application = root_task_type(name)(features=features, cache_dir=cache_dir).configured
    examples = read_examples(application, show_progress)
    dataset, found = examples.dataset, examples.features
    items = [examples.items[owner] for owner in found.owners]
    labels = [item.label for item in items]
    sample = Bunch(
        path=application.sample,
        data=found.vectors,
        target=labels if "tags" in dataset.counts else np.squeeze(labels),
        ids=np.array([item.id for item in items]),
        groups=np.array([item.group or item.id for item in items]),
        feature_names=found.names or dataset.schema.features.names,
    )
    if "source" in dataset.counts:
        _part_domains(sample, dataset)
    if examples.pairs is not None:
        sample.pairs = examples.pairs
    return sample


def _part_domains(sample: "Bunch", dataset: "Dataset") -> None:
    n_source = dataset.counts["source"]
    source_width = len(dataset.extras["source"]["names"] if "source" in dataset.extras else sample.feature_names)
    sample.source_data = sample.data[:n_source, :source_width]
    sample.source_target = sample.target[:n_source]
    sample.data = sample.data[n_source:, : len(sample.feature_names)]
    for key in ("target", "ids", "groups"):
        sample[key] = sample[key][n_source:]
