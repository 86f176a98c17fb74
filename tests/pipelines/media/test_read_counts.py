"""Read counts of sequencing are classified by their genes, not by their depth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pipelines
from pipelines import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.encoders.genes.counts import looks_like_counts
from pipelines.encoders.genes.selection import Normalisation
from pipelines.media.tables import TABLE
from pipelines.microarray_classification import MicroarrayClassification
from pipelines.training.reading import read_dataset
from pipelines.training.steps import compare_methods
from tests.reading import planned

CLASSES = np.arange(40) % 2
QUICK = {"method": "KernelITML", "params": {"n_genes": [50]}, "repeats": 1}


def sequenced(thinning=1, fold_change=1, dispersion=0.1, *, copies=False):
    """Negative-binomial counts. Class 1 is thinned, and has 50 genes changed or else copies the samples of class 0."""
    random = np.random.default_rng(0)
    means = random.lognormal(3, 2, 1000) * random.lognormal(0, 0.2, (len(CLASSES), 1))
    means[1::2, :50] *= fold_change
    counts = random.poisson(random.gamma(1 / dispersion, means * dispersion))
    counts[1::2] = random.binomial(counts[::2] if copies else counts[1::2], 1 / thinning)
    return counts.astype(float)


def accuracies(values, **flags):
    dataset = Dataset([Item(str(row), str(code), group=str(row // 2)) for row, code in enumerate(CLASSES)])
    examples = Examples.of_arrays(values, CLASSES, dataset)
    examples.recipe = TABLE
    run = compare_methods(planned("microarray_classification", **QUICK, **flags), examples, follow_up=False)
    return [results.score.mean() for results in run.evaluation.results.values()]


def write(counts, path):
    table = pd.DataFrame(counts.astype(int)).add_prefix("gene")
    table.assign(label=np.array(["deep", "shallow"])[CLASSES]).to_csv(path, index=False)
    return path


def notes(values, folder, **flags):
    application = MicroarrayClassification(data=str(write(values, folder / "counts.csv")), **flags).configured
    return " ".join(read_dataset(application).notes)


@pytest.mark.parametrize(("thinning", "dispersion"), [(10, 0.1), (3, 0.1), (10, 0.01)])
def test_thinned_copies_cannot_be_told_by_their_depth(thinning, dispersion):
    counts = sequenced(thinning, dispersion=dispersion, copies=True)
    assert min(accuracies(counts, counts="no")) > 0.9
    assert max(accuracies(counts)) < 0.66  # two standard errors above chance


@pytest.mark.parametrize("thinning", [1, 10])
def test_real_differences_are_found(thinning):
    assert min(accuracies(sequenced(thinning, fold_change=3))) > 0.9


def test_counts_are_told_from_rounded_intensities():
    random = np.random.default_rng(0)
    scaled = np.rint(random.lognormal(5, 1.5, (40, 1000)))
    subtracted = np.rint(scaled + random.normal(-50, 100, scaled.shape))
    genotypes = random.integers(3, size=scaled.shape).astype(float)
    for values in (scaled, subtracted, subtracted.clip(0), subtracted.clip(20), genotypes, np.log1p(sequenced())):
        assert not looks_like_counts(values)
    counts = sequenced(3)
    filtered = counts[:, counts.min(axis=0) >= 10]
    for values in (counts, filtered, random.binomial(counts.astype(int), 0.01), np.where(counts == 7, np.nan, counts)):
        assert looks_like_counts(values)


def test_a_sample_is_normalised_alike_in_any_company():
    counts = sequenced(3)
    counts[0, ::7] = np.nan
    counts[31] = 0
    normalisation = Normalisation.fit_counts(counts[:30], "auto")
    together = normalisation.apply(counts)
    assert np.isfinite(together).all()
    assert_array_equal(together[::-1], np.vstack([normalisation.apply(sample[None]) for sample in counts[::-1]]))


def test_one_abundant_gene_does_not_move_the_others():
    counts = sequenced()
    counts[1::2, 0] = counts[1::2].sum(axis=1)
    scaled = Normalisation.fit_counts(counts, "no").apply(counts)[:, 1:]
    assert_allclose(scaled[1::2].sum(), scaled[::2].sum(), rtol=0.1)


def test_a_failed_library_does_not_set_the_depth(tmp_path):
    counts = sequenced()
    before = Normalisation.fit_counts(counts, "auto").depth.kept.sum()
    counts[0] //= 1000
    assert Normalisation.fit_counts(counts, "auto").depth.kept.sum() > 0.9 * before
    assert "1 sample(s) have under 5% of the median reads" in notes(counts, tmp_path)


def test_the_notes_say_how_the_values_were_read(tmp_path):
    even = notes(sequenced(), tmp_path)
    assert "normalised for library size" in even
    assert "depth differs" not in even
    assert "depth differs between the classes" in notes(sequenced(3), tmp_path)
    assert "library size" not in notes(sequenced(3), tmp_path, counts="no")
    assert "give --counts yes" in notes(sequenced() + 500, tmp_path)
    assert "library size" in notes(sequenced() + 500, tmp_path, counts="yes")
    with pytest.raises(InputError, match="negative values"):
        notes(sequenced() - 1, tmp_path, counts="yes")


def test_the_report_says_so_and_the_saved_model_ignores_depth(tmp_path):
    counts = sequenced(3, fold_change=3)
    data = write(counts, tmp_path / "counts.csv")
    run = pipelines.run("microarray_classification", data=data, out=tmp_path / "out", permutations=3, **QUICK)
    assert "median-of-ratios size factor" in run.report.read_text(encoding="utf-8")
    swapped = counts * np.where(CLASSES, 9, 1 / 3)[:, None]
    answers = pipelines.load(run.model).predict(write(swapped, tmp_path / "new.csv"), top_k=1)
    assert list(answers["prediction"]) == ["deep", "shallow"] * 20
