"""The sections of the image retrieval report."""

from pipelines.image_retrieval._experiment import N_VOTERS, ImageExperiment
from pipelines.reporting.hashing import HASHING, hashing_curve
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.searches import SearchSections
from pipelines.study.nearest import large_gallery_notes
from pipelines.study.retrieval import DEPTH

_HASHED = {
    "kNN accuracy, exact": "accuracy",
    "Hashed": "hashed_accuracy",
    f"Precision@{DEPTH}, exact": f"precision@{DEPTH}",
    f"Hashed precision@{DEPTH}": f"hashed_precision@{DEPTH}",
    "Share searched": "share_searched",
}


class ImageReport(SearchSections[ImageExperiment]):
    def sections(self) -> list[Section]:
        curves = [
            hashing_curve(self.evaluation, "voted", "kNN accuracy"),
            hashing_curve(self.evaluation, "hashed_precision", f"Precision@{DEPTH}"),
        ]
        maps = [
            self.held_out_map(fitted[0].embed(self.experiment.vectors), method)
            for method in self.before_and_after
            if (fitted := self.first_fit(method))
        ]
        lines = [
            "Every distance works on the features' leading principal directions. MAP is that of ranking the "
            "whole gallery.",
            *large_gallery_notes(len(self.experiment.ids)),
        ]
        text = f"{HASHING} kNN accuracy is how often the {N_VOTERS} nearest images vote for the query's class."
        return [
            self.search_results(),
            Section(
                "Classification and hashing",
                text,
                [self.figures_table(self.metrics["results"], _HASHED), Charts(curves)],
            ),
            Section("Before and after", parts=[Charts([*maps, self.precision_recall()])]),
            self.sample_queries(lambda row: self.experiment.dataset.items[row].label, pictured=True),
            self.protocol(lines),
        ]
