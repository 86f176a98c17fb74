"""The pipelines from Python."""

import html
import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from pipelines.model.model import Model
    from pipelines.training.metrics import Metrics


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. In a notebook it shows its report.

    Parameters
    ----------
    out : Path
        The folder of the report, the figures and the model.
    metrics : dict
        The content of metrics.json.
    """

    out: Path
    metrics: dict[str, Any]

    @property
    def report(self) -> Path:
        """The path of report.html."""
        return self.out / "report.html"

    @property
    def model(self) -> Path:
        """The path of the model folder, for `pipelines.load`."""
        return self.out / "model"

    def __repr__(self) -> str:
        from pipelines.training.verdict import judge

        verdict = judge(cast("Metrics", self.metrics))
        return " ".join([*verdict.opening, f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        page = html.escape(self.report.read_text(encoding="utf-8"))
        return f'<iframe sandbox title="Report" style="width:100%;height:44rem;border:0" srcdoc="{page}"></iframe>'


class _SuiteResult(Result):
    """`metrics` is keyed by application."""

    @property
    def report(self) -> Path:
        return self.out / "index.html"

    def __repr__(self) -> str:
        return f"{len(self.metrics)} applications ran. Index: {self.report}"


def run(application: str, *, workers: int = 1, **flags: object) -> Result:
    """Run a pipeline.

    Parameters
    ----------
    application : str
        The module's name, such as "photo_tagging". For "suite", the result's `report` is the index, and its
        `metrics` are keyed by application.
    workers : int, default=1
        How many tasks run at once.
    **flags
        The command line's flags, with underscores: `data`, `out`, `method`, `params`, `cache_dir`, `cluster` and so on.
        A DataFrame may stand for a table or a list of texts.

    Raises
    ------
    InputError
        For a fault in the files or the flags.
    """
    from pipelines.io.frames import as_path
    from pipelines.workflow.launch import launch
    from pipelines.workflow.root import root_task_type

    if application == "suite":
        from pipelines.suite import Suite

        suite = launch(Suite, application, workers, flags)
        return _SuiteResult(suite.destination, {name: _metrics_in(suite.destination / name) for name in suite.names})
    with ExitStack() as stack:
        as_files = {name: stack.enter_context(as_path(value)) for name, value in flags.items()}
        root = launch(root_task_type(application), application, workers, as_files)
    return Result(root.destination, _metrics_in(root.destination))


def _metrics_in(out: Path) -> dict[str, Any]:
    return json.loads((out / "metrics.json").read_bytes())


def load(
    path: str | os.PathLike[str],
    *,
    cache_dir: str | os.PathLike[str] | None = None,
    backbone: str | os.PathLike[str] | None = None,
) -> "Model":
    """Open the model of a run. It has `predict`, `search`, `score`, `embed`, `add`, `remove`, `save` and `export`.

    Parameters
    ----------
    path : str or path
        The `model` folder.
    cache_dir : str or path, default=None
        Where extracted features are kept. The default is the user's cache folder.
    backbone : str or path, default=None
        Where the model's backbone is now, if it has moved. It must be the same revision.
    """
    from pipelines.workflow.registry import load_model

    return load_model(Path(path).expanduser(), os.fspath(cache_dir or ""), os.fspath(backbone or ""))
