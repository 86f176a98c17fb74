"""Tasks whose work is not kept in the cache, and how any process can tell that they are complete."""

from contextlib import suppress
from pathlib import Path

import luigi

from pipelines.io.keys import cache_folder, code_version, content_key
from pipelines.io.records import find_record, write_record
from pipelines.io.sources import Sources, unchanged
from pipelines.io.text import parse_encoding
from pipelines.options import parsers
from pipelines.workflow.base import NamedTask
from pipelines.workflow.terminal import EXPECTED_FAILURES
from pipelines.workflow.upstream import are_complete, upstream_tasks


class ReceiptTask(NamedTask):
    """It leaves a receipt of the files that it read and wrote, and is complete until one of them changes."""

    is_the_command = False  # if so, it runs whatever it did before, since the user waits for its words
    _has_run = False

    def work(self, sources: Sources) -> None:
        """Read through `sources`, and write within their `own_changes`."""
        raise TypeError(f"{self.task_family} is not a task to run by itself.")

    def requires(self) -> list[luigi.Task]:
        return upstream_tasks(self.upstream)

    def complete(self) -> bool:
        if self.is_the_command:
            return self._has_run
        if not are_complete(self.upstream):
            return False
        try:
            receipt = find_record(self._receipt_path)
            return unchanged(receipt.data) if receipt else self._has_run
        except EXPECTED_FAILURES:
            return False

    def run(self) -> None:
        encoding = parse_encoding("--encoding", getattr(self, "encoding", ""))
        sources = Sources(encoding=encoding, exclude=parsers.names("--exclude", getattr(self, "exclude", "")))
        self.work(sources)
        self._has_run = True
        if not self.is_the_command:
            with suppress(OSError):  # one worker can do without a cache
                write_record(self._receipt_path, sources.state)

    @property
    def _receipt_path(self) -> Path:
        key = content_key(code_version(), self.task_id)
        return cache_folder(getattr(self, "cache_dir", "")) / "receipts" / f"{key}.safetensors"
