"""Find the tracks that sound most like a track, by a distance learned from artists, albums or genres."""

from pipelines.music_similarity.playlist import write_playlist
from pipelines.music_similarity.reading import Artists, Music
from pipelines.music_similarity.recommender import fit_recommender
from pipelines.music_similarity.report import NearestTracks, music_report
from pipelines.problems.baselines import WHITENED
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import VOTERS
from pipelines.problems.classification.study import Ranks
from pipelines.training.candidates import BY_COSINE, Methods, Unlearned, has_scores
from pipelines.training.results import Goal
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["MusicSimilarity", "Predict", "Score", "Search"]


class MusicSimilarity(PipelineTask):
    """RCA, NCA and LMNN against standardised and whitened Euclidean distance, by artist, album or genre."""

    application = Application(
        name="music_similarity",
        title="Music similarity",
        medium=Music(),
        labels=Artists(),
        problem=Classification(
            goal=Goal(
                measure="accuracy",
                achieved="The saved model's most similar tracks mostly share the query's label for {value} of queries",
                trivial="Majority",
                guessed="tracks of the commonest label would, for {value}",
            ),
            fit_classifier=fit_recommender,
            studies=(Ranks(), NearestTracks()),
            ignores_unseen_classes=True,
        ),
        methods=Methods(
            learned={
                "RCA": {"shrinkage": [0.9, 0.6, 0.3], "scale": "uniform"},
                "NCA": {"alpha": 3.0, "scale": "uniform", "hedge": False},
                "LMNN": {"alpha": [300.0, 30.0], "scale": "uniform", "hedge": False},
            },
            unlearned=[Unlearned("Standardised"), WHITENED],  # the encoder's head standardises its features already
            setups={BY_COSINE: [1, 0], VOTERS: [10, 3]},
            suits=has_scores,
        ),
        report=music_report,
        exports=[Export("m3u", "Also write the answers to this file, as a playlist.", write_playlist)],
    )


run_if_named(MusicSimilarity)
