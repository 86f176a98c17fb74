"""Retrieval of documents, by other documents and by free text."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy

from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import GIVEN, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import DIRECTIONS
from pipelines.encoders.text.weighting import LSA_DIMENSIONS
from pipelines.media.text import is_embedded
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.options.setup import Setup
from pipelines.problems.fitting import fit_space
from pipelines.problems.retrieval.measures import Lookup, SearchResults, measure_search, search_measures
from pipelines.problems.retrieval.protocol import Searching
from pipelines.problems.retrieval.relevance import (
    JudgedRows,
    gallery_and_queries,
    judges_whole_documents,
    searched_rows,
)
from pipelines.problems.supervision import ClassLabels, Supervision
from pipelines.problems.unseen import hidden_classes
from pipelines.text_retrieval.embedded import classified_rightly, fit_encoded
from pipelines.text_retrieval.free_text import WEIGHTS, best_weight, try_weights
from pipelines.text_retrieval.passage_searcher import PassageSearcher, with_tags
from pipelines.text_retrieval.quoting import are_worth_quoting, with_texts
from pipelines.text_retrieval.searchers import DocumentSearcher, EncodedSearcher, Similarity
from pipelines.training.candidates import Candidate, Unlearned
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting
from pipelines.training.metrics import Metrics, figure
from pipelines.training.problem import Unmeasured
from pipelines.training.results import mean_score, optional
from pipelines.training.splits import FEWEST_ITEMS

AnySearcher: TypeAlias = DocumentSearcher | EncodedSearcher
TF_IDF = Unlearned("TF-IDF cosine")
BM25 = Unlearned("BM25")
LSA = Unlearned("LSA", setups={DIRECTIONS: [LSA_DIMENSIONS, 100, 50, 20]})
_BY_WORDS: dict[str, Similarity] = {TF_IDF.name: "tf-idf", BM25.name: "bm25"}


@dataclass(frozen=True, kw_only=True)
class DocumentResults(SearchResults):
    """The figures of free text have a column for each weight of BM25 that was tried."""

    free_text: np.ndarray = optional()  # the average precision of short queries
    known_item: np.ndarray = optional()  # the reciprocal rank of documents sought by a rare word
    lexical_weight: np.ndarray = optional()  # a fold's
    classified: np.ndarray = optional()  # with embeddings: whether each document's class is named rightly


@dataclass(frozen=True, kw_only=True)
class DocumentRetrieval(Searching[AnySearcher, DocumentResults]):
    @property
    def results_type(self) -> type[DocumentResults]:
        return DocumentResults

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> AnySearcher:
        if is_embedded(train.examples) or "passages" in train.examples.recipe:
            return fit_encoded(candidate, train, encoder, _supervision)
        similarity = _BY_WORDS.get(candidate.method, "points")
        seen = train.shared(gallery_and_queries)
        if candidate.learner:
            if candidate.learner == "KernelITML":  # it alone can take a column for each word
                candidate = replace(candidate, setup=Setup({DIRECTIONS: 0}))
            space = replace(fit_space(candidate, seen, encoder, _supervision).space, cosine=True)
        else:
            steps = encoder.fit_head(seen, candidate.setup) if similarity == "points" else []
            space = Space(steps, cosine=True)
        documents = train.shared(searched_rows)
        entries = Gallery.of(documents)
        return DocumentSearcher(space=space, gallery=entries, similarity=similarity).over(entries, documents.vectors)

    def validate(self, predictor: AnySearcher, held_out: Subset) -> DocumentResults:
        if isinstance(predictor, EncodedSearcher):
            return self._search(predictor, held_out, testing=False)
        free_text, known_item = try_weights(predictor, held_out, WEIGHTS)
        if held_out.examples.dataset.schema.judged:  # they are free text themselves, and score by the best blend
            results = DocumentResults(rows=held_out.rows, score=free_text[:, best_weight(free_text, known_item)])
        else:
            results = self._search(predictor, held_out, testing=False)
        return replace(results, free_text=free_text, known_item=known_item)

    def calibrate(self, predictor: AnySearcher, validation: DocumentResults) -> AnySearcher:
        if isinstance(predictor, EncodedSearcher):
            return predictor
        return replace(predictor, lexical_weight=WEIGHTS[best_weight(validation.free_text, validation.known_item)])

    def evaluate(self, predictor: AnySearcher, test: Subset) -> DocumentResults:
        results = self._search(predictor, test, testing=True)
        if isinstance(predictor, EncodedSearcher):
            is_judged = test.examples.dataset.schema.judged
            return results if is_judged else replace(results, classified=classified_rightly(predictor, test))
        weights = [predictor.lexical_weight]
        free_text, known_item = try_weights(predictor, test, weights)
        return replace(results, free_text=free_text, known_item=known_item, lexical_weight=np.array(weights))

    def over_new(self, predictor: AnySearcher, new: Subset) -> AnySearcher:
        return super().over_new(replace(predictor, corpus=predictor.gallery.counts), new)

    def measures(self, results: DocumentResults, examples: Examples) -> dict[str, float]:
        figures = search_measures(results)
        if results.lexical_weight.size:
            figures["free_text_MAP"] = mean_score(results.free_text.ravel())
            figures["known_item_MRR"] = mean_score(results.known_item.ravel())
            figures["lexical_weight"] = mean_score(results.lexical_weight)
        if results.classified.size:
            figures["accuracy"] = mean_score(results.classified)
        return figures

    def follow_up(self, evaluation: Evaluation[DocumentResults], experiment: Experiment) -> None:
        super().follow_up(evaluation, experiment)
        if experiment.examples.dataset.schema.judged:
            return
        try:
            unseen = self._search_unseen_classes(evaluation, experiment)
        except CannotFit:
            return
        for method, score in unseen.items():
            evaluation.metrics["results"][method]["unseen_class_MAP"] = score
        if unseen:
            _caution_if_worse(unseen, evaluation.metrics)

    def fit_deployed(self, evaluation: Evaluation[DocumentResults], experiment: Experiment) -> AnySearcher:
        return _quoting(super().fit_deployed(evaluation, experiment), experiment.examples)

    def fit_unmeasured(
        self, candidate: Candidate, examples: Examples, unlabelled: Examples, encoder: Encoder
    ) -> AnySearcher:
        return _quoting(self.fit(candidate, examples.everything, encoder), examples)

    def explain_unmeasured(self, predictor: AnySearcher, examples: Examples, items: str) -> Unmeasured:
        if examples.recipe == GIVEN:
            return Unmeasured(
                "The documents are searched by the cosine of your embeddings.", examples.dataset.unlearnable
            )
        how = "by their words (BM25) and by their meaning" if is_embedded(examples) else "by their words (BM25)"
        advice = (
            examples.dataset.unlearnable or f"It takes {FEWEST_ITEMS} judged queries to measure or to learn anything."
        )
        return Unmeasured(f"The documents are ready to be searched {how}.", advice, search="YOUR WORDS")

    def scorer(self, predictor: AnySearcher, examples: Examples) -> Callable[[Matrix], np.ndarray]:
        if isinstance(predictor, PassageSearcher) and judges_whole_documents(examples):
            return predictor.document_scores
        if examples.dataset.schema.judged and isinstance(predictor, DocumentSearcher):
            return predictor.free_text_scores
        return predictor.scores

    def _search(self, predictor: AnySearcher, queries: Subset, *, testing: bool) -> DocumentResults:
        if not queries.examples.dataset.schema.judged:  # held-out documents are weighted as training found
            predictor = replace(predictor, corpus=predictor.gallery.counts)
        return DocumentResults(**self.search(predictor, queries, testing=testing).arrays())

    def _search_unseen_classes(
        self, evaluation: Evaluation[DocumentResults], experiment: Experiment
    ) -> dict[str, float]:
        """Hide classes from all that is fitted, and search among them. Return each method's MAP."""
        examples, fold = experiment.examples, experiment.split.folds[0]
        train, test = examples.subset(fold.train), examples.subset(fold.test)
        parts = list(hidden_classes(train.codes, 2 if len(examples.classes) > 3 else 3, examples.seed))
        if not parts:
            return {}
        scores = defaultdict(list)
        for hidden in experiment.track(parts, "Hiding classes"):
            queries = examples.subset(test.rows[np.isin(test.codes, hidden)])
            if not len(queries):
                continue
            is_hidden = np.isin(train.codes, hidden)
            seen = examples.subset(train.rows[~is_hidden])
            # Among the training documents, a single hidden class would stand out as the only ones not fitted on.
            documents = examples.subset(train.rows[is_hidden]) if len(hidden) > 1 else test
            for method in evaluation.results:
                candidate = evaluation.candidate(method, experiment)
                with fitting(candidate):
                    searcher = self.fit(candidate, seen, experiment.encoder)
                searcher = searcher.over(Gallery.of(documents), documents.vectors)
                scores[method].append(measure_search(Lookup(queries, documents.rows, searcher.scores)).score)
        return {method: mean_score(np.concatenate(own)) for method, own in scores.items()}


def _quoting(searcher: AnySearcher, examples: Examples) -> AnySearcher:
    items = examples.subset(searcher.gallery.rows).items
    if isinstance(searcher, PassageSearcher):
        searcher = replace(searcher, gallery=with_tags(searcher.gallery, items))
    is_quoted = examples.recipe != GIVEN and are_worth_quoting(items)
    return replace(searcher, gallery=with_texts(searcher.gallery, items)) if is_quoted else searcher


def _supervision(train: Subset, X: Matrix) -> Supervision:
    if not train.examples.dataset.schema.judged:
        return ClassLabels.of(train, X)
    return JudgedRows(train, X, _cosines, sample_for_rankers=True)


def _cosines(queries: Matrix, documents: Matrix) -> np.ndarray:
    products = queries @ documents.T
    return products.toarray() if scipy.sparse.issparse(products) else products


def _caution_if_worse(unseen: dict[str, float], metrics: Metrics) -> None:
    method = metrics["method"]
    best = max((name for name in unseen if metrics["roles"][name] == "baseline"), key=unseen.__getitem__)
    if unseen[method] < unseen[best]:
        metrics["cautions"].append(
            f"The learning does not carry over to classes unseen in training: there {method} scores "
            f"{figure(unseen[method])} MAP against {figure(unseen[best])} for {best}."
        )
