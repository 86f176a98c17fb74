"""Find the tracks that sound most like a track, by a distance learned from artists, albums or genres."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.atomic import write_atomically
from pipelines.io.sources import Sources
from pipelines.media.audio.reading import TrackReader
from pipelines.media.describe import MUSIC
from pipelines.study.candidates import Candidate, Setup, has_scores, list_candidates
from pipelines.study.settings import Settings
from pipelines.workflow.application import Application
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["MusicSimilarity", "Predict"]

_LEARNED: dict[str, dict[str, Any]] = {
    "RCA": {"shrinkage": [0.9, 0.6, 0.3], "scale": "uniform"},
    "NCA": {"alpha": 3.0, "scale": "uniform"},
    "LMNN": {"alpha": [300.0, 30.0], "scale": "uniform"},
}
_UNLEARNED = (Candidate("Standardised", "baseline"), Candidate("Whitened", "baseline"))
_SETUPS = {"cosine": Setup([1, 0], 0, 1), "n_voters": Setup([10, 3])}
_PLAYLIST_START = "#EXTM3U\n#PLAYLIST:Similar tracks\n"


class _Application(Application):
    name, title, measure = "music_similarity", "Music similarity", "accuracy"
    experiment, model, report = "_experiment:MusicExperiment", "_model:MusicModel", "_report:MusicReport"
    recipe, exports = MUSIC, ("m3u",)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return TrackReader(**settings.reading).read(settings.data_path, sources)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, _SETUPS, suits=has_scores)

    def export(self, table: "pd.DataFrame", items: Sequence[Item], flags: Mapping[str, str]) -> list[str]:
        if not flags:
            return []
        path, found = Path(flags["m3u"]), table.dropna(subset="rank").drop_duplicates("prediction")
        if path.is_dir() or (path.exists() and not path.read_bytes().startswith(_PLAYLIST_START.encode())):
            raise InputError(f"--m3u {path} was not written by this program and would be lost. Name another file.")
        entries = (
            f"#EXTINF:-1,{' '.join(name.split())}\n{file}\n"
            for name, file in found[["prediction", "path"]].to_numpy()
            if "\n" not in file
        )
        write_atomically(path, "".join([_PLAYLIST_START, *entries]).encode(errors="surrogateescape"))
        return [f"Wrote a playlist of {len(found):,} tracks: {path}"]


class MusicSimilarity(PipelineTask):
    """RCA, NCA and LMNN against standardised and whitened Euclidean distance, by artist, album or genre."""

    application = _Application()


serve_luigi_command(MusicSimilarity)
