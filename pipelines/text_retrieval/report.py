"""The report on searching documents."""

import numpy as np
import scipy

from pipelines.datasets.counts import frequencies
from pipelines.encoders.text.weighting import LSA_DIMENSIONS, TermWeighting, document_counts
from pipelines.media.text import is_embedded
from pipelines.media.text.passages import PASSAGE_WORDS
from pipelines.model.space import Space
from pipelines.problems.classification.classifiers import N_VOTERS
from pipelines.problems.retrieval.relevance import judges_whole_documents
from pipelines.problems.retrieval.report import other_views, precision_recall, sample_queries, search_results
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.plots import bars
from pipelines.reporting.report import Report
from pipelines.reporting.sections import figures_table, protocol
from pipelines.text_retrieval.embedded import FUSION, LINEAR_PROBE
from pipelines.text_retrieval.free_text import FOUND_AS_OFTEN, N_QUERIES, OTHER_WORDS, TOPIC_WORDS
from pipelines.text_retrieval.problem import DocumentRetrieval

_COMMON_TERMS = 1000
_TERMS_SHOWN = 15


def document_report(report: Report[DocumentRetrieval]) -> list[Section]:
    sections = [
        search_results(report),
        other_views(report),
        Section("Curves", parts=[Charts([precision_recall(report)])]),
    ]
    if not report.examples.dataset.schema.judged:
        sections.append(_unseen_classes(report))
    if is_embedded(report.examples):
        return [*sections, sample_queries(report), protocol(report, *_about_embeddings(report))]
    how = protocol(
        report,
        f"Words are stemmed as {report.metrics['features']['language']}, and weighted by sublinear TF-IDF. "
        "Scripts without spaces are cut into pairs of characters. BM25 has k1 = 1.2 and b = 0.75.",
        f"KernelITML learns on the sparse TF-IDF vectors, and any other learned method on {LSA_DIMENSIONS} LSA "
        "dimensions. Documents are then compared by cosine.",
    )
    return [*sections, _free_text(report), sample_queries(report), _terms(report), how]


def _about_embeddings(report: Report[DocumentRetrieval]) -> list[str]:
    lines = []
    if "passages" in report.examples.recipe:
        judged = (
            "A document ranks by its best one."
            if judges_whole_documents(report.examples)
            else "One is relevant where it overlaps a judged span."
        )
        lines.append(f"Documents are cut into passages of up to {PASSAGE_WORDS} words. {judged}")
        lines.append("A fusion adds the z-scores of BM25 and of the cosine. bm25_percent is the weight of BM25.")
    elif FUSION.name in report.methods:
        lines.append("A fusion adds BM25, as a share of each query's best, to the cosine. bm25_percent is its weight.")
    if not report.examples.dataset.schema.judged:
        lines.append(f"Accuracy is that of a vote of the {N_VOTERS} nearest training documents.")
    if LINEAR_PROBE.name in report.methods:
        lines.append("The linear probe, a logistic regression, names classes itself and searches by its probabilities.")
    return lines


def _unseen_classes(report: Report[DocumentRetrieval]) -> Section:
    title = "Classes unseen in training"
    if "unseen_class_MAP" not in report.metrics["results"][report.method]:
        return Section(
            title, "This could not be measured: it takes three classes or more, each with several documents."
        )
    text = (
        "Is it a search engine, or a classifier in disguise? Classes are hidden, in turns, from everything that "
        "is fitted. Their held-out documents then search their training documents, or with only three classes "
        "all training documents. Fewer classes make an easier task, so compare methods within a column."
    )
    columns = {"MAP, classes seen": "MAP", "MAP, classes unseen": "unseen_class_MAP"}
    return Section(title, text, [figures_table(report, columns)])


def _free_text(report: Report[DocumentRetrieval]) -> Section:
    judged = report.examples.dataset.schema.judged
    queries = (
        "the judged queries" if judged else f"{TOPIC_WORDS} words of held-out documents, which search the training ones"
    )
    text = (
        f"For free text each similarity is blended with BM25. Free-text MAP is for {queries}. Known-item MRR says "
        f"how high {N_QUERIES} gallery documents rank when searched for by their rarest word and "
        f"{OTHER_WORDS} others of theirs. "
        f"Validation takes the weight with the best MAP among those that keep {FOUND_AS_OFTEN:.0%} of BM25's MRR."
    )
    columns = {"Weight of BM25": "lexical_weight", "Free-text MAP": "free_text_MAP", "Known-item MRR": "known_item_MRR"}
    return Section("Free-text queries", text, [figures_table(report, columns)])


def _terms(report: Report[DocumentRetrieval]) -> Section:
    space = report.spaces[report.method]
    weighting = space.step(TermWeighting)
    assert weighting.terms is not None
    uses = frequencies(document_counts(report.examples.subset(report.first_fold.train)))
    common = weighting.terms[np.argsort(-uses[weighting.terms], kind="stable")[:_COMMON_TERMS]]
    # An empty document, and then one for each term alone.
    entries = (np.ones(len(common)), (1 + np.arange(len(common)), common))
    vectors = weighting.tf_idf(scipy.sparse.csr_array(entries, (len(common) + 1, len(uses))))
    if weighting.directions is not None:
        vectors = vectors @ weighting.directions
    moved = Space([], space.metric).project(vectors)
    weights = np.linalg.norm(moved[1:] - moved[0], axis=1)
    weights /= weights.mean()

    order, names = np.argsort(-weights, kind="stable"), report.examples.features.names
    charts = [
        bars([names[term] for term in common[shown]], weights[shown], "Weight", caption)
        for shown, caption in ((order[:_TERMS_SHOWN], "Raised most."), (order[::-1][:_TERMS_SHOWN], "Lowered most."))
    ]
    text = (
        "Under TF-IDF cosine a unit of any term moves a document equally far: a weight of 1. These are the "
        f"weights under {report.method}, as multiples of their mean, among the {len(common):,} commonest stems."
    )
    return Section("Terms whose weight changed most", text, [Charts(charts)])
