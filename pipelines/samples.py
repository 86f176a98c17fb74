"""The bundled samples as arrays, for notebooks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn.utils import Bunch

    from pipelines.datasets.dataset import Dataset

__all__ = ["load", "names"]


def names() -> list[str]:
    """Return the samples' names, which are the applications'."""
    from pipelines.workflow.application import APPLICATIONS

    return list(APPLICATIONS)


def load(name: str, *, features: str = "classic", cache_dir: str | Path | None = None) -> "Bunch":
    """Read a bundled sample and describe its items, as its pipeline does.

    Parameters
    ----------
    name : str
        One of `names()`.
    features : {"classic", "pretrained"}
        For images. "pretrained" downloads a network.
    cache_dir : str or path, optional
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
    from pipelines.io.sources import Sources
    from pipelines.media.describe import describe
    from pipelines.workflow.application import root_task_type

    task = root_task_type(name)(features=features, cache_dir=cache_dir)
    application, settings = task.application, task.settings
    dataset = application.read(settings, Sources())
    recipe = application.choose_recipe(settings) | dataset.about.get("recipe", {})
    found = describe(dataset, recipe, Path(settings.cache), Path(), show_progress)
    rows = found.rows if found.windows is None else np.array(found.rows)[found.windows[:, 0].astype(int)]
    items = [dataset.items[row] for row in rows]
    labels = [item.label for item in items]
    sample = Bunch(
        path=application.sample,
        data=found.vectors,
        target=labels if name == "photo_tagging" else np.squeeze(labels),
        ids=np.array([item.id for item in items]),
        groups=np.array([item.group or item.id for item in items]),
        feature_names=found.names or dataset.about.get("columns", {}).get("names", []),
    )
    if name == "domain_adaptation":
        _part_domains(sample, dataset)
    if links := dataset.about.get("links"):
        sample.pairs = _as_pairs(links, sample.ids.tolist())
    return sample


def _part_domains(sample: "Bunch", dataset: "Dataset") -> None:
    count, width = dataset.counts["source"], len(dataset.about["source_columns"]["names"])
    sample.source_data, sample.source_target = sample.data[:count, :width], sample.target[:count]
    sample.update(
        {key: sample[key][count:] for key in ("target", "ids", "groups")},
        data=sample.data[count:, : len(sample.feature_names)],
    )


def _as_pairs(links: Sequence[Sequence[Any]], ids: list[str]) -> Any:
    from mlcore import Pairs

    return Pairs([list(map(ids.index, link[:2])) for link in links], [link[2] for link in links], n_samples=len(ids))
