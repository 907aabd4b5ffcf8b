"""Clusters of the pooled cells, and each sample's cells and marker levels in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gtwidgets.candidates.scaling import Scaling
from gtwidgets.compiled import kernel, subkernel
from gtwidgets.tasks import one_blas_thread, run_tasks, spans

# Coarse and fine, since nobody knows how large a population is, and many, since each has chance borders.
_CLUSTERINGS = (8, 10, 12, 14, 16, 18, 20, 22, 25, 28, 32, 40, 64, 100)
_CELLS_A_CLUSTER = 10  # at least
LEAST_CELLS = _CELLS_A_CLUSTER * _CLUSTERINGS[0]
_FITTED_CELLS, _K_MEANS_STEPS = 6000, 12
_CELLS_AT_ONCE = 1024  # whose distances stay in a core's own cache
_LEAST_SPREAD = 1e-3


class Measured(NamedTuple):
    """A cell's *level* of a marker runs from 0, at one standard deviation under its cluster's mean, to 1, at
    one over it. So a sum of levels is a count of cells above a soft cut, and is tested as counts are.
    """

    cells: np.ndarray  # (samples,)
    counts: np.ndarray  # (samples, clusters)
    levels: np.ndarray  # (samples, clusters, dimensions), summed


@dataclass(frozen=True, eq=False)
class Clusters:
    """Several k-means clusterings, one after another. A cell lies in one cluster of each."""

    scaling: Scaling
    centres: np.ndarray  # (clusters, dimensions)
    spreads: np.ndarray  # (clusters, dimensions)
    ends: np.ndarray  # of each clustering, after a 0

    @classmethod
    @one_blas_thread()
    def of(cls, cells: np.ndarray, scaling: Scaling) -> tuple["Clusters", np.ndarray]:
        """The clusters of cells that come in random order, and their (clusters, cells) members."""
        points = scaling.points(cells)
        sizes = [size for size in _CLUSTERINGS if _CELLS_A_CLUSTER * size <= len(points)]
        found = run_tasks(lambda size: _clustering(points, size), sizes)
        centres, spreads, members = map(np.vstack, zip(*found, strict=True))
        return cls(scaling, centres, spreads, np.cumsum([0, *sizes])), members

    @property
    def clusterings(self) -> int:
        return len(self.ends) - 1

    def every(self, step: int) -> "Clusters":
        """Fewer of the clusterings, the finest among them."""
        taken = [np.arange(*ends) for ends in pairwise(self.ends)][::-step]
        rows, ends = np.concatenate(taken), np.cumsum([0, *map(len, taken)])
        return Clusters(self.scaling, self.centres[rows], self.spreads[rows], ends)

    def measured(self, samples: Sequence[np.ndarray]) -> Measured:
        """Each sample is (dimensions, cells)."""
        counts = np.zeros((len(samples), len(self.centres)), dtype=np.float32)
        levels = np.zeros((len(samples), *self.centres.shape), dtype=np.float32)
        slopes, offsets = 0.5 / self.spreads, _offsets(self.centres)

        def measure(sample: int) -> None:
            points = self.scaling.points(samples[sample])
            room, sums = _room(_CELLS_AT_ONCE), (counts[sample], levels[sample])
            for span in spans(len(points), _CELLS_AT_ONCE):
                some = points[slice(*span)]
                _add_up(some, self.centres @ some.T, offsets, self.ends, self.centres, slopes, *room, *sums)

        run_tasks(measure, range(len(samples)))
        return Measured(np.array([cells.shape[1] for cells in samples]), counts, levels)


def _clustering(points: np.ndarray, clusters: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, spreads and members, by Lloyd's steps. A library's would take longer to load than to run."""
    some = points[np.random.default_rng(clusters).permutation(len(points))[:_FITTED_CELLS]]
    centres = some[:clusters]
    for _ in range(_K_MEANS_STEPS):
        weights, sizes = _members(some, centres)
        centres = (weights @ some + centres) / (sizes[:, None] + 1)
    members = _members(points, centres)[0] > 0
    deviations = [points.compress(own, axis=0) - centre for own, centre in zip(members, centres, strict=True)]
    variances = np.array([np.einsum("cd,cd->d", own, own) / max(len(own), 1) for own in deviations])
    return centres, np.maximum(np.sqrt(variances), _LEAST_SPREAD), members


def _members(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(centres, points): 1 where no other centre is nearer to the point, else 0. And each row's sum."""
    marks, sizes = centres @ points.T, np.empty(len(centres), dtype=np.float32)
    _mark_nearest(marks, _offsets(centres), *_room(len(points)), sizes)
    return marks, sizes


def _offsets(centres: np.ndarray) -> np.ndarray:
    """Less a centre's product with a point, this orders the centres by their distance from that point."""
    return np.asarray(np.square(centres).sum(axis=1) / 2)


def _room(points: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(points, np.float32), np.empty(points, np.uint32)


@subkernel
def _find_nearest(
    products: np.ndarray, offsets: np.ndarray, first: int, last: int, least: np.ndarray, nearest: np.ndarray
) -> None:
    """For each point, the ``least`` distance to one of some centres, and the first centre that has it."""
    for cluster in range(first, last):
        offset = offsets[cluster]
        for cell in range(products.shape[1]):
            distance = offset - products[cluster, cell]
            nearer = (cluster == first) | (distance < least[cell])
            least[cell] = distance if nearer else least[cell]
            nearest[cell] = np.uint32(cluster) if nearer else nearest[cell]


@kernel
def _mark_nearest(
    products: np.ndarray, offsets: np.ndarray, least: np.ndarray, nearest: np.ndarray, sizes: np.ndarray
) -> None:
    """`_members`, written over the products."""
    _find_nearest(products, offsets, np.int64(0), len(offsets), least, nearest)
    for cluster in range(len(offsets)):
        offset, size = offsets[cluster], 0
        for cell in range(products.shape[1]):
            is_member = offset - products[cluster, cell] == least[cell]
            products[cluster, cell] = is_member
            size += is_member
        sizes[cluster] = size


@kernel
def _add_up(
    points: np.ndarray,
    products: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    centres: np.ndarray,
    slopes: np.ndarray,
    least: np.ndarray,
    nearest: np.ndarray,
    counts: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Add each point, and its levels, to the nearest cluster of each clustering."""
    for clustering in range(len(ends) - 1):
        _find_nearest(products, offsets, ends[clustering], ends[clustering + 1], least, nearest)
        for cell in range(len(points)):
            own = nearest[cell]
            counts[own] += 1
            for row in range(points.shape[1]):
                level = np.float32(0.5) + (points[cell, row] - centres[own, row]) * slopes[own, row]
                levels[own, row] += min(max(level, np.float32(0)), np.float32(1))
