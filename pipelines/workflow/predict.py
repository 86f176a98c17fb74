"""The one Predict task. The model says which application it belongs to."""

import sys
from pathlib import Path

import luigi

from pipelines._errors import InputError
from pipelines.io.atomic import holds, write_atomically
from pipelines.reporting.export import check_csv_destination, predictions_csv
from pipelines.study.settings import parse_path
from pipelines.workflow.application import find_application, load_model
from pipelines.workflow.base import Command, Flag

_EXPORT_FLAGS = ("xmp_dir", "trec_run", "m3u")
_READING_FLAGS = ("query", "text_column", "decimal", "timeline")
_NOTES_SHOWN = 20


class Predict(Command):
    """Answer for new items with a saved model, and write the answers as CSV."""

    model = Flag("The model folder of a run.")
    items = Flag("The new items: a folder, a file, or a list of files.")
    csv = Flag("Where the answers go.", "predictions.csv")
    top_k = Flag("How many answers an item.")
    min_score = Flag("The least score worth giving.")
    embeddings = Flag("The items' vectors, for a model that was built on your own.")
    backbone = Flag("Where the model's backbone is now, if it has moved.")
    cache_dir = Flag("Where extracted features are kept. Default: the user's cache folder.")
    xmp_dir = Flag("photo_tagging: also write the tags as XMP sidecars into this folder.")
    query = Flag("text_retrieval: free text to search for, in place of --items.")
    text_column = Flag("text_retrieval: the column that holds the text. Default: as in training.")
    trec_run = Flag("text_retrieval: also write the answers to this file, as a TREC run.")
    m3u = Flag("music_similarity: also write the answers to this file, as a playlist.")
    timeline = Flag(
        "activity_recognition: yes cuts each recording into activities, no labels it whole. Default: by length."
    )
    decimal = Flag("For tables: the decimal mark, point or comma. Default: detected.")

    _answered = False

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(parse_path(self.csv))

    def complete(self) -> bool:
        # An existing file may answer for other items. Answering again is cheap, as features are cached.
        return self._answered

    def run(self) -> None:
        if not (self.model and (self.items or self.query)):
            raise InputError("Predict needs --model, the model folder of a run, and --items.")
        check_csv_destination(destination := Path(self.output().path))
        model = load_model(Path(parse_path(self.model)), self.cache_dir, self.backbone)
        model._track = self.track
        application = find_application(model.application)
        exports = {name: parse_path(value) for name in _EXPORT_FLAGS if (value := getattr(self, name))}
        model._check_flags(exports, application.exports)

        reading = {name: value for name in _READING_FLAGS if (value := getattr(self, name))}
        dataset = model._find_all(self.items or None, reading)
        items = dataset.items
        table = model._predict(dataset, self.top_k or None, self.min_score or None, self.embeddings or None)
        if not holds(destination, content := predictions_csv(table)):
            write_atomically(destination, content)
        unanswered = table[table["rank"].isna()]
        for name, note in unanswered[["item", "note"]].head(_NOTES_SHOWN).itertuples(index=False):
            print(f"Warning: {name}: {note}.", file=sys.stderr)
        n_asked = len(dataset.about.get("pairs", items))
        print(f"Answered for {n_asked - len(unanswered):,} of {n_asked:,} items: {destination}")
        for line in application.export(table, items, exports):
            print(line)
        self._answered = True
