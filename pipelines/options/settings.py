"""The flags of every application."""

from dataclasses import dataclass
from pathlib import Path

from pipelines.io.keys import cache_folder
from pipelines.io.text import parse_encoding
from pipelines.options import parsers
from pipelines.options.flags import Options, flag


def _method_names(flag: str, given: str) -> list[str]:
    return parsers.names(flag, given.lower())


def _cache_folder(flag: str, given: str) -> str:
    return str(cache_folder(given))


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    data: str = flag("A file or folder. Default: the bundled sample.", parsers.path)
    method: list[str] = flag(
        "The methods to learn with, separated by commas. Default: the application's own.", _method_names
    )
    params: dict[str, object] = flag(
        'Their parameters as JSON, for all or by method. A list is searched: {"n_components": [16, 64]}.',
        parsers.json_object,
    )
    features: str = flag(
        "How items are described: classic, pretrained (by a network), or auto for the best at hand.",
        parsers.choice("auto", "classic", "pretrained"),
        default="auto",
    )
    backbone: str = flag("The hub name, folder or ONNX file that pretrained features use.")
    embeddings: str = flag(
        "Your own vectors, keyed by item (.npz, CSV or JSONL), in place of extraction.", parsers.path
    )
    encoding: str = flag(
        "The encoding of your text files, such as cp1251. Default: Unicode, or else Windows-1252.", parse_encoding
    )
    exclude: list[str] = flag(
        "Files and folders of --data to pass over: glob patterns, separated by commas.", parsers.names
    )
    corrections: str = flag(
        "A CSV of item, label and decision (accept or reject), which overrules the labels in --data.", parsers.path
    )
    decisions: str = flag("What a run has taken from the store of decisions in --out. The run sets it.", parsers.path)
    label_column: str = flag("The column that holds the labels.")
    label_pattern: str = flag("A regular expression that cuts the label out of that column, or out of the id.")
    group_column: str = flag("Items with one value in this column never straddle a split.")
    group_pattern: str = flag("A regular expression that cuts the group out of that column, or out of the id.")
    split: str = flag(
        "auto follows a given split, else makes folds; folds ignores one; time tests on later items.",
        parsers.choice("auto", "folds", "time"),
        default="auto",
    )
    seed: int = flag("Seeds the splits and the methods.", parsers.whole(0, 2**32 - 1), default="0")
    cache_dir: str = flag("Where finished steps are kept. Default: the user's cache folder.", _cache_folder)

    @property
    def data_path(self) -> Path:
        return Path(self.data)

    @property
    def data_folder(self) -> Path:
        """The folder from which the items' paths count."""
        return self.data_path if self.data_path.is_dir() else self.data_path.parent

    @property
    def cache(self) -> Path:
        return Path(self.cache_dir)

    def for_reading(self) -> "Settings":
        """Return these settings without the flags that change nothing in what is read."""
        unset = Settings().values()
        return self.with_values({name: unset[name] for name in ("method", "params", "features", "backbone", "seed")})
