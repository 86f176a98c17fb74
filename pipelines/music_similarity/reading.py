"""A music library, labelled by artist unless the user names another field."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import column_key
from pipelines.labels.classes import Classes, has_enough_classes
from pipelines.media.audio import Tracks
from pipelines.options import parsers
from pipelines.options.flags import Command, flag

_FEWEST_LABELLED = 10


@dataclass(frozen=True, kw_only=True)
class Music(Tracks):
    per_artist: int | None = flag(
        "The most tracks by one artist among a query and its answers. Default: no limit.",
        parsers.whole(1),
        default=None,
        commands=(Command.PREDICT,),
    )
    library: str = flag(
        "Where the model's tracks are now, if they have moved.", parsers.path, commands=(Command.PREDICT,)
    )

    def open(self, path: Path, reading: Reading) -> Catalogue:
        trained_on = reading.trained.label_columns if reading.trained else []  # it decides what the folders stand for
        catalogue = super().open(path, replace(reading, label_names=reading.label_names or trained_on))
        catalogue.dataset.extras = {"per_artist": self.per_artist, "library": self.library}
        return catalogue


@dataclass(frozen=True, kw_only=True)
class Artists(Classes):
    """A library with too few artists still gets a model, of the unlearned distance."""

    columns: Sequence[str] = ("artist",)
    may_be_absent: bool = True

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        assert catalogue.sheet is not None
        self.attach_column(replace(catalogue, folders={}), catalogue.sheet.find(reading.label_names[:1]), reading)

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        items, name = dataset.items, column_key(reading.label_column or "artist")
        dataset.schema.label_columns = [name]
        n_files = Counter(label_key(item.label) for item in items if item.label and not item.fault)
        is_enough = n_files.total() >= _FEWEST_LABELLED and has_enough_classes(n_files.values())
        if not (is_enough or reading.label_column or reading.corrections):
            return Classes(noun=name).settle_few(dataset, data, reading, _why_unlearnable(len(n_files)))
        if not (reading.corrections or any(item.label for item in items)):
            known = ", ".join(sorted({one for item in items for one in item.content} - {"key"})) or "nothing"
            raise InputError(
                f"{data}: no file has a known {name}. Give it in the files' tags, in a CSV with the columns path "
                f"and {name}, or by artist/album folders. --label-column can name: {known}."
            )
        return Classes(noun=name).settle(dataset, data, reading)


def _why_unlearnable(n_artists: int) -> str:
    found = f"The files of the {n_artists:,} known artist(s) are too few" if n_artists else "No file has a known artist"
    return (
        f"{found}, so there is nothing to learn from. Give several artists with several tracks each, in the files' "
        "tags, in a CSV with the columns path and artist, or by folders; or name another --label-column."
    )
