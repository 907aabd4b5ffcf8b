"""The search-wide test: the strongest share of the whole search, under each relabelling."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gtwidgets.candidates.search import Candidates, Family
from gtwidgets.candidates.shares import Shares
from gtwidgets.evidence.relabelling import Relabelled, blocks_of, relabelled
from gtwidgets.evidence.statistic import (
    Counted,
    Residuals,
    Scale,
    change_residuals,
    residuals,
    testable,
)
from gtwidgets.outcomes.design import Design
from gtwidgets.outcomes.strata import StratumContrast
from gtwidgets.tasks import one_blas_thread, run_tasks, spans, stream_tasks

_PILOT_SHARES = 2000
_TASK_COUNTS = 200_000
_PLAIN_P = 0.01  # damping common patterns may strengthen only a share that differs this plainly by itself
TIE = 1e-3


class Strengths(NamedTuple):
    """For each of some shares: how far it stands above its family's null, and where it is higher.

    ``sign`` is 1 toward the case group, -1 toward the control group, and 0 for a share with too few cells.
    """

    shares: Shares
    strength: np.ndarray
    sign: np.ndarray


@dataclass(frozen=True, eq=False)
class Null:
    """What the permutations showed. It does not depend on pruning."""

    parts: list[Strengths]
    maxima: np.ndarray  # (labellings,) ascending

    @property
    def tested(self) -> int:
        return sum(int(np.count_nonzero(part.sign)) for part in self.parts)

    @property
    def best_p(self) -> float:
        return float(self.p_values(np.array(max([-np.inf, *(part.strength.max() for part in self.parts)]))))

    def about(self, shares: list[Shares]) -> "Null":
        """The same strengths, for the same shares as counted in other cells."""
        parts = zip(self.parts, shares, strict=True)
        return Null([part._replace(shares=own) for part, own in parts], self.maxima)

    def p_values(self, strengths: np.ndarray) -> np.ndarray:
        """The share of labellings in which something is as strong."""
        weaker = np.searchsorted(self.maxima, strengths - TIE)
        return (len(self.maxima) - weaker) / len(self.maxima)

    def strength_at(self, p: float) -> float:
        """What a share must pass to have a p-value of at most this."""
        stronger = int(p * len(self.maxima) + 1e-9)
        return float(self.maxima[-1 - stronger] + TIE) if stronger < len(self.maxima) else -np.inf


@one_blas_thread()
def permute(
    candidates: Candidates, design: Design, min_cells: int, permutations: int, seed: int
) -> list[Null]:
    """Correlate every share with the observed and the permuted labels, for each of the design's contrasts.

    Each family's maxima are standardised by their own mean and spread, and then one maximum is taken over all
    families and contrasts. So a few simple gates are not drowned by very many deep ones.
    """
    parts: list[list[Strengths]] = []
    maxima = []
    for contrast in (own for own in design.contrasts if own.aim == 0):
        test = _Test(design, contrast, min_cells, permutations, seed)  # one seed, so the same labellings
        by_aim: list[list[Strengths]] = [[] for _ in test.aims]
        for family, scales in zip(
            candidates.families, run_tasks(test.scales, candidates.families), strict=True
        ):
            for own, (own_parts, own_maxima) in zip(by_aim, test.run(family, scales), strict=True):
                own += own_parts
                maxima.append(own_maxima)
        parts += by_aim
    strongest = np.sort(np.max(maxima, axis=0))
    return [Null(own, strongest) for own in parts]


class _Test:
    """The labellings of one design, and the sums that test a family of shares against them."""

    def __init__(
        self, design: Design, contrast: StratumContrast, min_cells: int, permutations: int, seed: int
    ) -> None:
        self.design, self.contrast, self.min_cells = design, contrast, min_cells
        self.units = np.flatnonzero(design.units_in(contrast))
        self.blocks = blocks_of(design, self.units)
        self.aims = relabelled(design, self.units, permutations, seed)

    def scales(self, family: Family) -> list[Scale]:
        total, pilots = sum(map(len, family.parts)), []
        for part in family.parts:
            taken = min(len(part), -(-_PILOT_SHARES * len(part) // total))
            chosen = np.sort(np.random.default_rng(0).choice(len(part), taken, replace=False))
            pilots.append(self._residuals(part, chosen)[1])
        pilot = Residuals(*(np.concatenate(own, axis=-1) for own in zip(*pilots, strict=True)))
        if not len(pilot.sizes):
            return [Scale(np.zeros(1), np.zeros(1), self.blocks.freedom, None)]
        scales = Scale.all_for(pilot, self.blocks)
        return scales[:1] if family.vast else scales

    def run(self, family: Family, scales: list[Scale]) -> list[tuple[list[Strengths], np.ndarray]]:
        """For each aim: the strengths of a family's shares, and its strongest under each draw."""
        tallies = [_Tally(aim, scales) for aim in self.aims]
        for part in family.parts:
            for tally in tallies:
                tally.begin(part)
            for shares, by_aim in self._blocks(part, scales):
                for tally, summed in zip(tallies, by_aim, strict=True):
                    tally.add(shares, summed)
        return [tally.standardised() for tally in tallies]

    def _blocks(self, part: Shares, scales: list[Scale]) -> Iterator[tuple[np.ndarray, list["_Summed"]]]:
        """For each block, the testable shares and their sums for each aim."""
        plain_enough = _correlation_at(_PLAIN_P, self.blocks.freedom)

        def summed(aim: Relabelled, found: Residuals, scaled: list[np.ndarray]) -> _Summed:
            sums, maxima = map(np.array, zip(*map(aim.sums, scaled), strict=True))
            plain = aim.labels[:, 0] @ found.vectors
            sign = np.where(plain < 0, -1, 1).astype(np.int8)
            sums *= sign
            sums[1:, np.abs(plain) < plain_enough * aim.length] = 0
            return _Summed(np.maximum(sums, 0), sign, maxima)

        def run_block(span: tuple[int, int]) -> tuple[np.ndarray, list[_Summed]]:
            shares, found = self._residuals(part, np.arange(*span))
            scaled = [scale.vectors(found) for scale in scales]
            return shares, [summed(aim, found, scaled) for aim in self.aims]

        block = max(128, _TASK_COUNTS // len(self.design.unit_of))
        return stream_tasks(run_block, spans(len(part), block), "Permuting")

    def _residuals(self, part: Shares, shares: np.ndarray) -> tuple[np.ndarray, Residuals]:
        counts = part.counts(shares)
        strata = [own for own in (self.contrast.stratum, self.contrast.baseline) if own is not None]
        counted = [self._by_unit(counts, stratum) for stratum in strata]
        kept = np.all([testable(*own, self.blocks, self.min_cells) for own in counted], axis=0)
        later, *earlier = (
            (inside.compress(kept, axis=1), wholes.compress(kept, axis=1) if part.of_parent else wholes)
            for inside, wholes in counted
        )
        found = (
            change_residuals(later, earlier[0], self.blocks) if earlier else residuals(*later, self.blocks)
        )
        return shares[kept], found

    def _by_unit(self, counts: Counted, stratum: int) -> Counted:
        units = self.units if len(self.units) < len(self.design.in_case) else slice(None)
        inside, wholes = (self.design.pooled_at(own.T, stratum).T[units] for own in counts)
        return inside.astype(np.float32, order="C"), wholes.astype(np.float32, order="C")


class _Summed(NamedTuple):
    sums: np.ndarray  # (scales, shares), absolute
    sign: np.ndarray  # (shares,)
    maxima: np.ndarray  # (scales, labellings)


class _Tally:
    """One aim's sums over the parts of one family."""

    def __init__(self, aim: Relabelled, scales: list[Scale]) -> None:
        self._drawn = aim.drawn
        self._lengths = np.maximum([scale.lengths(aim.labels) for scale in scales], 1e-9)
        self._maxima = np.zeros(self._lengths.shape, dtype=np.float32)
        self._observed: list[tuple[Shares, np.ndarray, np.ndarray]] = []

    def begin(self, part: Shares) -> None:
        sums = np.zeros((len(self._lengths), len(part)), np.float32)
        self._observed.append((part, sums, np.zeros(len(part), np.int8)))

    def add(self, shares: np.ndarray, block: _Summed) -> None:
        _, sums, sign = self._observed[-1]
        sums[:, shares], sign[shares] = block.sums, block.sign
        self._maxima = np.maximum(self._maxima, block.maxima)

    def standardised(self) -> tuple[list[Strengths], np.ndarray]:
        null = _stabilised(self._maxima / self._lengths)
        means, spreads = (
            summary(null[:, self._drawn], axis=1, keepdims=True) for summary in (np.mean, np.std)
        )

        def standardised(stabilised: np.ndarray) -> np.ndarray:
            scores = (stabilised - means) / np.maximum(spreads, 1e-3)
            return np.asarray(np.where(stabilised > 0, scores, -np.inf).max(axis=0))

        parts = []
        for part, sums, sign in self._observed:
            for start, stop in spans(len(part), _TASK_COUNTS):  # in place, as there may be very many
                sums[0, start:stop] = standardised(_stabilised(sums[:, start:stop] / self._lengths[:, :1]))
            parts.append(Strengths(part, sums[0], sign))
        return parts, standardised(null)[self._drawn]


def _stabilised(correlations: np.ndarray) -> np.ndarray:
    """Fisher's z, in which a correlation near 1 stands out as far as it should."""
    return np.asarray(np.arctanh(np.minimum(correlations, 0.9999), dtype=np.float32))


def _correlation_at(p: float, freedom: int) -> float:
    """The correlation that has some two-sided p by the t test."""
    from scipy.special import stdtrit

    left = max(1, freedom - 1)
    t = stdtrit(left, 1 - p / 2)
    return float(t / np.sqrt(t * t + left))
