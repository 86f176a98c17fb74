"""Find the tracks that sound most like a track, by a distance learned from artists, albums or genres."""

from pipelines.evaluation.candidates import Methods, Unlearned, has_scores
from pipelines.media.audio import Tracks
from pipelines.problems.baselines import WHITENED
from pipelines.problems.classification.tracks import Recommendation
from pipelines.reporting.playlist import write_playlist
from pipelines.reporting.sections.tracks import music_report
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, Score, serve

__all__ = ["MusicSimilarity", "Predict", "Score"]


class MusicSimilarity(PipelineTask):
    """RCA, NCA and LMNN against standardised and whitened Euclidean distance, by artist, album or genre."""

    application = Application(
        name="music_similarity",
        title="Music similarity",
        medium=Tracks(),
        problem=Recommendation(),
        methods=Methods(
            learned={
                "RCA": {"shrinkage": [0.9, 0.6, 0.3], "scale": "uniform"},
                "NCA": {"alpha": 3.0, "scale": "uniform", "hedge": False},
                "LMNN": {"alpha": [300.0, 30.0], "scale": "uniform", "hedge": False},
            },
            unlearned=[Unlearned("Standardised"), WHITENED],  # the medium standardises its features already
            setups={"cosine": [1, 0], "n_voters": [10, 3]},
            suits=has_scores,
        ),
        report=music_report,
        exports=[Export("m3u", "Also write the answers to this file, as a playlist.", write_playlist)],
    )


serve(MusicSimilarity)
