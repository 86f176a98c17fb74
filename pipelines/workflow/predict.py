"""The one Predict task. The model says which application it belongs to."""

import sys
from pathlib import Path

import luigi

from pipelines._errors import InputError
from pipelines.io.atomic import holds, write_atomically
from pipelines.io.sources import Sources
from pipelines.io.text import counted
from pipelines.model.item_reader import useless_flag
from pipelines.model.model import answer, parse_min_score
from pipelines.options import parsers
from pipelines.reporting.export import check_csv_destination, predictions_csv
from pipelines.workflow.base import TextParameter
from pipelines.workflow.model_task import ModelTask
from pipelines.workflow.registry import find_application

_NOTES_SHOWN = 20


class Predict(ModelTask):
    """Answer for new items with a saved model, and write the answers as CSV."""

    items = TextParameter("The new items: a folder, a file, or a list of files.")
    csv = TextParameter("Where the answers go.", "predictions.csv")
    top_k = TextParameter("How many answers an item.")
    min_score = TextParameter("The least score worth giving.")
    exclude = TextParameter("Files and folders of --items to pass over: glob patterns, separated by commas.")

    application_flags: set[str] = set()  # noqa: RUF012  (the class's own)

    @classmethod
    def take_flags(cls, *names: str) -> None:
        """Accept flags that an application declares."""
        for name in names:
            if name not in cls.application_flags:
                cls.application_flags.add(name)
                cls.add_parameter(name, TextParameter("For some applications: see their Predict --help."))

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(parsers.path("--csv", self.csv))

    def work(self, sources: Sources) -> None:
        given = {name: getattr(self, name) for name in sorted(self.application_flags) if getattr(self, name)}
        if not (self.model and (self.items or "query" in given)):
            raise InputError("Predict needs --model, the model folder of a run, and --items.")
        destination = Path(self.output().path)
        check_csv_destination(destination)
        model = self.open_model(self.model, sources)
        application = find_application(model.application)
        useless = [name for name in given if name not in application.predict_flags()]
        if useless:
            raise useless_flag(useless[0], application.name)
        exports = {export: given.pop(export.flag) for export in application.exports if export.flag in given}

        min_score = parse_min_score(self.min_score or None)
        answers = answer(model, self.items or None, self.top_k or None, self.embeddings or None, given, sources)
        table = answers.table(min_score)
        table.attrs["has_own_threshold"] = bool(self.min_score)
        content = predictions_csv(table)
        with sources.own_changes(destination):
            if not holds(destination, content):
                write_atomically(destination, content)

        unanswered = table[table["rank"].isna()]
        for name, note in unanswered[["item", "note"]].head(_NOTES_SHOWN).itertuples(index=False):
            print(f"Warning: {name}: {note}.", file=sys.stderr)
        noted = table[table["rank"].notna() & (table["note"] != "")].drop_duplicates("item")
        if len(noted):
            name, note = noted[["item", "note"]].iloc[0]
            print(
                f"Warning: the answers for {counted(len(noted), 'item')} have a note, such as {name}: {note}.",
                file=sys.stderr,
            )
        n_asked = len(answers.items)
        print(f"Answered for {n_asked - len(unanswered):,} of {n_asked:,} items: {destination}")
        for export, path in exports.items():
            with sources.own_changes(parsers.absolute(path)):
                print(*export.write(table, answers.items, parsers.absolute(path)), sep="\n")


# Any application's Predict opens any model, so it takes these whichever module was imported.
Predict.take_flags("decimal", "library", "m3u", "per_artist", "query", "text_column", "timeline", "trec_run", "xmp_dir")
