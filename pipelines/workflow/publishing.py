"""Putting a finished run into --out, which nothing else touches."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from pipelines._errors import InputError
from pipelines.datasets.features import GIVEN
from pipelines.io.atomic import holds
from pipelines.io.keys import content_key
from pipelines.io.records import Record
from pipelines.io.text import counted
from pipelines.media.images import Images
from pipelines.model.folder import check_replaceable, count_additions, with_library, write_model
from pipelines.model.library import relative_path
from pipelines.reporting.application import Application
from pipelines.training.budget import FEWEST_TO_TUNE, minutes_to_tune
from pipelines.training.ladder import ladder_line
from pipelines.training.metrics import Metrics
from pipelines.training.verdict import judge, next_command, review_line
from pipelines.workflow.registry import find_application, gallery_size
from pipelines.workflow.review_folder import check_review_folder, review_files, write_review

# How our own files begin. A file of the same name without its mark is the user's.
REPORT_MARK = b'content="mlcore-pipelines"'
_MARKS = {"report.html": REPORT_MARK, "metrics.json": b'"higher_is_better"'}
_SKIPS_SHOWN = 20


class Finished(NamedTuple):
    report: Record
    model: Record
    review: Record
    application: Application


def check_destination(out: Path) -> None:
    """Refuse, before the work, a folder that cannot take the results without loss."""
    existing = next(folder for folder in (out, *out.parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"--out {out} must be a folder, but {existing} is a file.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"--out {out} cannot be written: {existing} is read-only.")
    if (out / "model").is_dir() and not os.access(out / "model", os.W_OK | os.X_OK):
        raise InputError(f"--out {out} cannot be written: {out / 'model'} is read-only.")
    for name, mark in _MARKS.items():
        path = out / name
        # A damaged file of an earlier run is ours too, and that run's model vouches for it.
        ours = path.is_file() and (mark in path.read_bytes()[:1000] or (out / "model" / "model.json").is_file())
        if path.exists() and not ours:
            raise InputError(f"{path} was not written by this program and would be lost. Choose another --out.")
    check_replaceable(out / "model")
    check_review_folder(out / "review")
    if _was_added_to(out):
        raise InputError(
            f"Items were added to the model in {out / 'model'} after its run, and this run would lose them. Choose "
            "another --out, or move that model away. To train on those items too, put them into --data."
        )


def _was_added_to(out: Path) -> bool:
    n_added = count_additions(out / "model")
    if n_added is not None:
        return n_added > 0
    try:  # a model of format 1 tells only by holding more items than its run had
        n_trained = json.loads((out / "metrics.json").read_bytes())["counts"]["items"]
        return gallery_size(out / "model") > n_trained
    except (OSError, ValueError, LookupError):
        return False


def is_published(out: Path, run: Finished) -> bool:
    files = {
        **_report_files(out, run.report),
        **{out / "model" / name: data for name, data in _model_files(out, run).items()},
        **review_files(out / "review", run.review, run.application),
    }
    return all(holds(path, content) for path, content in files.items())


def publish(out: Path, run: Finished) -> None:
    cache = run.application.settings.cache
    (cache / "locks").mkdir(exist_ok=True)
    # Machines that share the cache share this lock. `write_model` has one for runs with different caches.
    with FileLock(cache / "locks" / content_key(str(out.resolve()))):
        if not is_published(out, run):
            check_destination(out)
            write_model(out / "model", _model_files(out, run), along_with=_report_files(out, run.report))
            write_review(out / "review", review_files(out / "review", run.review, run.application))


def print_summary(out: Path, metrics: Metrics) -> None:
    for entry in metrics["skipped"][:_SKIPS_SHOWN]:
        print(f"Warning: skipped {entry['item']}: {entry['reason']}.", file=sys.stderr)
    more = len(metrics["skipped"]) - _SKIPS_SHOWN
    if more > 0:
        print(f"Warning: skipped {more:,} more, which the report lists.", file=sys.stderr)
    counts, verdict = metrics["counts"], judge(metrics)
    left_out = [f"{counts[kind]:,} {kind}" for kind in ("untagged", "unlabelled", "skipped") if counts.get(kind)]
    used = f"{counts['items']:,} items {'tagged' if 'untagged' in counts else 'used'}"
    if "passages" in counts:
        used = f"{counted(counts['documents'], 'document')} in {counted(counts['passages'], 'passage')}"
    print(", ".join([*([used] if counts["items"] else []), *left_out, f"{metrics['features']['name']} features."]))
    if "ladder" in metrics:
        verdict = verdict._replace(learning=ladder_line(metrics["ladder"], metrics["measure"]))
    print(*verdict.opening, *verdict.details, sep="\n")
    if _could_be_tuned(metrics):
        minutes = minutes_to_tune(
            counts["items"], counts["items"] + counts.get("unlabelled", counts.get("untagged", 0))
        )
        print(
            f"--tune would also train the network on your labels, in about {counted(minutes, 'minute')} on two cores."
        )
    print(f"Report: {out / 'report.html'}")
    print(f"Model:  {out / 'model'}")
    print(f"Next:   {next_command(metrics, str(out / 'model'))}")
    if "suggested_for" in counts:
        print(f"The review has {review_line(metrics)}.")
    print(f"Review: python -m pipelines.serve {shlex.quote(str(out))}", flush=True)


def _could_be_tuned(metrics: Metrics) -> bool:
    is_of_images = isinstance(find_application(metrics["application"]).medium, Images) and metrics["features"] != GIVEN
    has_enough = bool(metrics["results"]) and metrics["counts"]["items"] >= FEWEST_TO_TUNE
    return is_of_images and has_enough and "tuned" not in metrics["features"]


def _report_files(out: Path, report: Record) -> dict[Path, bytes]:
    return {out / name: text.encode(errors="replace") for name, text in report.data.items()}


def _model_files(out: Path, run: Finished) -> dict[str, bytes]:
    files = {name: content.tobytes() for name, content in run.model.arrays.items()}
    return with_library(files, relative_path(run.application.settings.data_folder, (out / "model").resolve()))
