"""Read counts of sequencing: telling them from intensities, and bringing the libraries to one depth."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit

FEWEST_READS = 10
_FEWEST_GENES = 50
_FAILED_LIBRARY = 0.05  # of the median depth
_MOST_FAILED = 0.1  # of the libraries


def looks_like_counts(values: np.ndarray) -> bool:
    """Whole numbers from 0 up, less what rounded intensities, genotypes and scores look like."""
    known = values[~np.isnan(values)]
    if not are_whole(known) or values.shape[1] < _FEWEST_GENES or known.max() <= FEWEST_READS:
        return False
    # Intensities that were cut off pile up at the floor, and lie evenly above it. Counts grow rarer step by step.
    above_floor = known - known.min()
    at_floor = np.mean(above_floor == 0)
    first_ten, second_ten = (np.mean((above_floor > low) & (above_floor <= low + 10)) for low in (0, 10))
    if at_floor > max(first_ten, 0.01) and first_ten < 1.5 * second_ten:
        return False
    # Arrays have a background, and are scaled to one brightness.
    totals = np.nansum(values, axis=1)
    return bool(np.mean(known == 0) >= 0.01 or totals.max() > 2 * totals.min())


def are_whole(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return bool(known.size and known.min() >= 0 and (known == np.rint(known)).all())


def depth_notes(counts: np.ndarray, labels: list[str]) -> list[str]:
    """Say that the counts are normalised, and whether the classes were sequenced to different depths."""
    from scipy.stats import kruskal

    totals = np.nansum(counts, axis=1)
    notes = [
        f"The values were taken as read counts ({totals.min():,.0f} to {totals.max():,.0f} a sample), and normalised "
        "for library size. If they are not counts, give --counts no."
    ]
    n_failed = np.count_nonzero(totals < _FAILED_LIBRARY * np.median(totals))
    if n_failed:
        notes.append(f"{n_failed:,} sample(s) have under {_FAILED_LIBRARY:.0%} of the median reads. Did they fail?")
    by_class = {label: totals[np.array(labels) == label] for label in sorted(set(labels))}
    medians = {label: np.median(own) for label, own in by_class.items()}
    shallow, *_, deep = sorted(medians, key=lambda label: medians[label])
    if medians[deep] > 1.2 * medians[shallow] and kruskal(*by_class.values()).pvalue < 0.05:
        notes.append(
            f"Sequencing depth differs between the classes: a median of {medians[deep]:,.0f} reads in {deep}, and of "
            f"{medians[shallow]:,.0f} in {shallow}. Normalising allows for the depth, but not for anything else that "
            "differed between the sequencing runs."
        )
    return notes


@toolkit.storable("DepthScaling")
@dataclass(frozen=True, eq=False)
class DepthScaling:
    """Brings each sample to the depth of the shallowest training library.

    Dividing by a size factor would leave a deep library with fewer zeros and less noise, by which a classifier can
    tell it. So its reads are first thinned at random, as if it had been sequenced less.
    """

    expected: np.ndarray  # each gene's mean count at that depth, or 0 if it has too few reads and is left out

    @classmethod
    def fit(cls, counts: np.ndarray) -> Self:
        totals = np.maximum(np.nansum(counts, axis=1), 1)
        n_known = np.maximum((~np.isnan(counts)).sum(axis=0), 1)
        expected = _shallowest(totals) * np.nansum(counts / totals[:, None], axis=0) / n_known
        fewest = min(FEWEST_READS, np.sort(expected)[-_FEWEST_GENES:][0])
        expected[expected < fewest] = 0
        # A few abundant genes can sway the totals, so the size factors have the last word on the depth.
        factors = np.array([_size_factor(sample, expected) for sample in counts])
        return cls(expected * _shallowest(factors))

    @property
    def kept(self) -> np.ndarray:
        return self.expected > 0

    def apply(self, counts: np.ndarray) -> np.ndarray:
        scaled = np.zeros(counts.shape)
        for row, sample in enumerate(np.maximum(counts[:, self.kept], 0)):
            factor = _size_factor(sample, self.expected[self.kept])
            scaled[row, self.kept] = _thinned(sample, 1 / factor) if factor > 1 else sample / factor
        return scaled


def _shallowest(depths: np.ndarray) -> float:
    """Return the least depth, ignoring a few failed libraries, which would cost all the others their reads."""
    sound = depths[depths >= _FAILED_LIBRARY * np.median(depths)]
    return float(min(sound.min(), np.quantile(depths, _MOST_FAILED, method="lower")))


def _size_factor(sample: np.ndarray, expected: np.ndarray) -> float:
    """Return the median ratio to the expected counts (Anders and Huber, 2010). A sparse sample uses totals."""
    used = (expected > 0) & ~np.isnan(sample)
    if not sample[used].any():
        return 1.0
    return float(np.median(sample[used] / expected[used]) or sample[used].sum() / expected[used].sum())


def _thinned(sample: np.ndarray, share: float) -> np.ndarray:
    """Keep each read with this probability. The sample seeds its own draws, so it always gets the same answer."""
    reads = np.rint(np.nan_to_num(sample)).astype("<i8")
    random = np.random.RandomState(zlib.crc32(reads.tobytes()))  # whose stream is the same in every numpy
    return np.where(np.isnan(sample), np.nan, random.binomial(reads, share))
