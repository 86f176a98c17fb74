"""The task that hands reviewed tags to a photo manager."""

import sys

from pipelines._errors import InputError
from pipelines.io.sources import Sources
from pipelines.io.text import abridged, counted, printable
from pipelines.options import parsers
from pipelines.workflow.base import SwitchParameter, TextParameter
from pipelines.workflow.receipts import ReceiptTask


class WriteTags(ReceiptTask):
    """Merge the accepted tags into each photo's XMP sidecar, and take the rejected ones out. Photos are not altered."""

    task_namespace = "pipelines"
    data = TextParameter("The folder of photos, as it was given to the run.")
    corrections = TextParameter("The decisions that the review page saved.")
    dry_run = SwitchParameter("List what would change, and write nothing.")
    exclude = TextParameter("Files and folders to pass over: glob patterns, separated by commas.")
    encoding = TextParameter("The encoding of --corrections, such as cp1251. Default: Unicode, or else Windows-1252.")

    def work(self, sources: Sources) -> None:
        from pipelines.media.images.writing import plan_sidecars

        if not (self.data and self.corrections):
            raise InputError("WriteTags needs --data, the folder of photos, and --corrections.")
        data = parsers.absolute(self.data)
        if not data.exists():
            raise InputError(f"{data} does not exist.")
        root = data if data.is_dir() else data.parent
        plan = plan_sidecars(root, parsers.path("--corrections", self.corrections), sources, self.track)
        with sources.own_changes(*(change.sidecar for change in plan.changes)):
            for change in plan.changes:
                if self.dry_run:
                    edits = [*(f"+{tag}" for tag in change.added), *(f"-{tag}" for tag in change.removed)]
                    print(f"{printable(str(change.sidecar.relative_to(root)))}: {', '.join(edits)}")
                else:
                    change.write()
        n_added, n_removed = (sum(len(getattr(one, kind)) for one in plan.changes) for kind in ("added", "removed"))
        done = "Would write" if self.dry_run else "Wrote"
        sidecars = counted(len(plan.changes), "sidecar")
        print(f"{done} {sidecars}, with {counted(n_added, 'tag')} added and {n_removed:,} removed.")
        if plan.unknown:
            print(f"Warning: {len(plan.unknown):,} are not in {root}: {abridged(plan.unknown, 5)}.", file=sys.stderr)
        if plan.refusals:
            raise InputError("\n".join(plan.refusals))
