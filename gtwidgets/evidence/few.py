"""The permutation test of a few measures that no search chose."""

from collections.abc import Callable

import numpy as np

from gtwidgets.evidence.null import TIE
from gtwidgets.evidence.relabelling import blocks_of, relabelled
from gtwidgets.evidence.search_test import SearchTest
from gtwidgets.evidence.statistic import change_residuals, residuals
from gtwidgets.outcomes.model import normal_scores


def adjusted_p(test: SearchTest, vectors_of: Callable[[SearchTest], np.ndarray]) -> np.ndarray:
    """(contrasts, measures): how often, under relabelling, any correlation is as strong as each of these."""
    observed, maxima = [], []
    for own in (own for own in test.by_contrast if own.contrast.aim == 0):
        vectors = vectors_of(own)
        for aim in relabelled(test.design, _units(own), test.permutations, test.seed):
            lengths = np.maximum(np.linalg.norm(aim.labels, axis=0), 1e-9)
            sums, largest = aim.sums(vectors)
            observed.append(np.abs(sums) / lengths[0])
            maxima.append((largest / lengths)[aim.drawn])
    strongest = np.sort(np.max(maxima, axis=0))
    return np.asarray(1 - strongest.searchsorted(np.array(observed) - TIE) / len(strongest))


def share_vectors(test: SearchTest, inside: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """The search's own statistic of (samples, shares) counts, as (units, shares) vectors of length 1."""
    design, units = test.design, _units(test)
    strata = [own for own in (test.contrast.stratum, test.contrast.baseline) if own is not None]
    later, *earlier = (
        (design.pooled_at(inside.T, own).T[units] * 1.0, design.pooled_at(wholes.T, own).T[units] * 1.0)
        for own in strata
    )
    blocks = blocks_of(design, units)
    with np.errstate(all="ignore"):  # a named gate may be empty
        found = change_residuals(later, earlier[0], blocks) if earlier else residuals(*later, blocks)
    return np.nan_to_num(found.vectors).astype(np.float32)


def median_vectors(test: SearchTest, medians: np.ndarray) -> np.ndarray:
    """The same from the ranks of medians. A unit whose gate is empty is put at its level's mean."""
    units = _units(test)
    blocks, values = blocks_of(test.design, units), unit_medians(test, medians)[units]
    known, scores = np.isfinite(values), np.zeros(values.shape)
    for measure, own in enumerate(known.T):
        scores[own, measure] = normal_scores(values[own, measure])
    vectors = blocks.centred(known * (scores - blocks.totals(scores) / np.maximum(blocks.totals(known), 1)))
    lengths = np.linalg.norm(vectors, axis=0)
    return np.asarray(vectors / np.where(lengths > 1e-4, lengths, np.inf), dtype=np.float32)


def unit_medians(test: SearchTest, medians: np.ndarray) -> np.ndarray:
    """(units, measures): the mean over a unit's repeats, or its change from the baseline. NaN if unknown."""

    def mean_at(stratum: int) -> np.ndarray:
        sums, counts = (
            test.design.pooled_at(own.T, stratum).T
            for own in (np.nan_to_num(medians), 1 * np.isfinite(medians))
        )
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))

    contrast = test.contrast
    return mean_at(contrast.stratum) - (0 if contrast.baseline is None else mean_at(contrast.baseline))


def _units(test: SearchTest) -> np.ndarray:
    return np.flatnonzero(test.design.units_in(test.contrast))
