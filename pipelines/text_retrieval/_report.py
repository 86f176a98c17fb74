"""The sections of the text retrieval report."""

import textwrap

import numpy as np
from scipy import sparse

from pipelines.media.counts import frequencies
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.plots import bars
from pipelines.reporting.searches import SearchSections
from pipelines.study.space import Space
from pipelines.text_retrieval._experiment import LSA_DIMENSIONS, TextExperiment
from pipelines.text_retrieval._free_text import FOUND_AS_OFTEN, N_QUERIES, OTHER_WORDS, TOPIC_WORDS

_COMMON_TERMS, _TERMS_SHOWN = 1000, 15


class TextReport(SearchSections[TextExperiment]):
    def sections(self) -> list[Section]:
        sections = [self.search_results(), Section("Curves", parts=[Charts([self.precision_recall()])])]
        sections += [*self._unseen_classes(), *self._free_text(), self.sample_queries(self._snippet), *self._terms()]
        lines = [
            f"Words are stemmed as {self.metrics['features'].get('language')}, and weighted by sublinear TF-IDF. "
            "Scripts without spaces are cut into pairs of characters. BM25 has k1 = 1.2 and b = 0.75.",
            f"KernelITML learns on the sparse TF-IDF vectors, and any other learned method on {LSA_DIMENSIONS} LSA "
            "dimensions. Documents are then compared by cosine.",
        ]
        return [*sections, self.protocol(lines if self.experiment.has_words else [])]

    def _unseen_classes(self) -> list[Section]:
        title, results = "Classes unseen in training", self.metrics["results"]
        if "unseen_class_MAP" not in results[self.method]:
            why = "This could not be measured: it takes three classes or more, each with several documents."
            return [] if self.experiment.judged else [Section(title, why)]
        text = (
            "Is it a search engine, or a classifier in disguise? Classes are hidden, in turns, from everything that "
            "is fitted. Their held-out documents then search their training documents, or with only three classes "
            "all training documents. Fewer classes make an easier task, so compare methods within a column."
        )
        columns = {"MAP, classes seen": "MAP", "MAP, classes unseen": "unseen_class_MAP"}
        return [Section(title, text, [self.figures_table(results, columns)])]

    def _free_text(self) -> list[Section]:
        if not self.experiment.has_words:
            return []
        queries = (
            "the judged queries" if self.experiment.judged else f"{TOPIC_WORDS} words drawn from held-out documents"
        )
        text = (
            f"For free text each similarity is blended with BM25. Free-text MAP is for {queries}. Known-item MRR says "
            f"how high {N_QUERIES} gallery documents rank when searched for by their rarest word and "
            f"{OTHER_WORDS} others of theirs. "
            f"Validation takes the weight with the best MAP among those that keep {FOUND_AS_OFTEN:.0%} of BM25's MRR."
        )
        columns = {
            "Weight of BM25": "lexical_weight",
            "Free-text MAP": "free_text_MAP",
            "Known-item MRR": "known_item_MRR",
        }
        return [Section("Free-text queries", text, [self.figures_table(self.metrics["results"], columns)])]

    def _terms(self) -> list[Section]:
        if not self.experiment.has_words or not (fitted := self.first_fit(self.method)):
            return []
        searcher = fitted[0]
        uses, terms = frequencies(searcher.counts), searcher.weighting.terms
        common = terms[np.argsort(-uses[terms], kind="stable")[:_COMMON_TERMS]]
        alone = sparse.csr_array(
            (np.ones(len(common)), (1 + np.arange(len(common)), common)), (len(common) + 1, len(uses))
        )
        vectors, directions = searcher.weighting.tf_idf(alone), searcher.weighting.directions
        moved = Space(searcher.space.metric).embed(vectors if directions is None else vectors @ directions)
        weights = np.linalg.norm(moved[1:] - moved[0], axis=1)
        weights, order = weights / weights.mean(), np.argsort(-weights, kind="stable")
        charts = [
            bars([self.experiment.features.names[common[place]] for place in some], weights[some], "Weight", caption)
            for some, caption in ((order[:_TERMS_SHOWN], "Raised most."), (order[::-1][:_TERMS_SHOWN], "Lowered most."))
        ]
        text = (
            "Under TF-IDF cosine a unit of any term moves a document equally far: a weight of 1. These are the "
            f"weights under {self.method}, as multiples of their mean, among the {len(common):,} commonest stems."
        )
        return [Section("Terms whose weight changed most", text, [Charts(charts)])]

    def _snippet(self, row: int) -> str:
        item = self.experiment.dataset.items[row]
        text = " ".join((item.content or "")[:1000].split())
        text = textwrap.shorten(text, 170, placeholder=" …") if " " in text[:100] else text[:120]
        return f"[{item.label}] {text}" if isinstance(item.label, str) else text
