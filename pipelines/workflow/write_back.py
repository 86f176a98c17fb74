"""What the tasks share that hand the user's decisions to a photo manager."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipelines._errors import InputError
from pipelines.io.keys import cache_folder, names_path
from pipelines.io.sources import DECISION_STORE, Sources
from pipelines.io.text import abridged, counted, printable
from pipelines.labels.decision_store import DecisionStore, check_application
from pipelines.labels.decisions import Stored, describe_unknown
from pipelines.options import parsers
from pipelines.workflow.base import SwitchParameter, TextParameter
from pipelines.workflow.receipts import ReceiptTask

if TYPE_CHECKING:
    from pipelines.labels.photos.writing import Change, TagWriter


class WriteBackTask(ReceiptTask):
    application_name: ClassVar[str]
    noun: ClassVar[str] = "tag"

    data = TextParameter("The folder of photos, as it was given to the run.")
    out = TextParameter("The run's --out, whose review holds the decisions.")
    corrections = TextParameter("A CSV file of decisions, in place of --out or besides it.")
    dry_run = SwitchParameter("List what would change, and write nothing.")
    exclude = TextParameter("Files and folders to pass over: glob patterns, separated by commas.")
    encoding = TextParameter("The encoding of --corrections, such as cp1251. Default: Unicode, or else Windows-1252.")
    cache_dir = TextParameter(
        "The run's cache, which remembers photos' earlier names. Default: the user's cache folder."
    )

    def writer(self, data: Path, sources: Sources) -> "TagWriter":
        raise TypeError(f"{self.task_family} is not a task to run by itself.")

    def work(self, sources: Sources) -> None:
        if not (self.data and (self.out or self.corrections)):
            raise InputError("WriteTags needs --data, the folder of photos, and --out or --corrections.")
        data, actions = parsers.absolute(self.data), []
        if not data.exists():
            raise InputError(f"{data} does not exist.")
        if self.out:
            store = sources.use(parsers.absolute(self.out) / DECISION_STORE)
            actions = DecisionStore(store).actions()
            check_application(actions, self.application_name, store)

        sources.names = names_path(cache_folder(self.cache_dir), data)
        writer = self.writer(data, sources)
        with sources.own_changes():
            outcome = writer.write(
                parsers.path("--corrections", self.corrections), Stored.of(actions, data), self.track
            )
        sources.watch(*(change.path for change in outcome.sidecars))

        root = data if data.is_dir() else data.parent
        self._tell(outcome.sidecars, "sidecar", root)
        if getattr(self, "into_photos", False):
            self._tell(outcome.photos, "photo", root)
        if outcome.undone:
            names = abridged([f"{one.label} on {one.item}" for one in outcome.undone], 5)
            print(f"Your photo manager's edits overrule {counted(len(outcome.undone), 'earlier decision')}: {names}.")
        if outcome.unknown:
            print(f"Warning: {describe_unknown(outcome.unknown)}", file=sys.stderr)
        if outcome.refusals:
            raise InputError("\n".join(outcome.refusals))

    def _tell(self, changes: "Sequence[Change]", kind: str, root: Path) -> None:
        for change in changes if self.dry_run else ():
            edits = [*(f"+{tag}" for tag in change.added), *(f"-{tag}" for tag in change.removed)]
            print(f"{printable(str(change.path.relative_to(root)))}: {', '.join(edits)}")
        n_added = sum(len(change.added) for change in changes)
        n_removed = sum(len(change.removed) for change in changes)
        done = "Would write" if self.dry_run else "Wrote"
        print(
            f"{done} {counted(len(changes), kind)}, with {counted(n_added, self.noun)} added and {n_removed:,} removed."
        )
