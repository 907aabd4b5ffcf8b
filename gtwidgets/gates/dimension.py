"""What a gate measures: a channel, under some compensation."""

from dataclasses import dataclass, field

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.lazy import lazy

# OpenBLAS gives a larger product to threads of its own, which then wait on ours for the cores.
_UNTHREADED_PRODUCT = 1 << 18


@dataclass(frozen=True)
class Spillover:
    """How much of each dye (a row) shows in each detector (a column), as fractions.

    ``channels`` names the rows by the channel that holds each dye's compensated values.
    ``detectors`` names the columns. They are the same, unless there are more detectors than dyes.
    """

    channels: tuple[str, ...]
    detectors: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...] = field(repr=False)

    @lazy
    def unmixing(self) -> np.ndarray:
        """The (channels, detectors) matrix that turns measured values into compensated ones."""
        matrix = np.array(self.rows, dtype=np.float64)
        if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < len(self.channels):
            raise GatingError("The spillover matrix is singular, so it cannot be inverted.")
        square = len(self.channels) == len(self.detectors)
        return np.ascontiguousarray((np.linalg.inv(matrix) if square else np.linalg.pinv(matrix)).T)

    def apply(self, measured: np.ndarray) -> np.ndarray:
        """Compensate a (detectors, cells) array, giving float64 (channels, cells)."""
        values, compensated = (
            np.asarray(measured, np.float64),
            np.empty((len(self.channels), measured.shape[1])),
        )
        width = max(8, _UNTHREADED_PRODUCT // self.unmixing.size // 8 * 8)
        runs, whole = values.shape[1] // width, values.shape[1] // width * width
        source, target = (
            a[:, :whole].reshape(len(a), runs, width).swapaxes(0, 1) for a in (values, compensated)
        )
        np.matmul(self.unmixing, source, out=target)
        compensated[:, whole:] = self.unmixing @ values[:, whole:]
        return compensated


@dataclass(frozen=True, slots=True)
class Dimension:
    """A channel, by its ``$PnN``.

    ``compensation`` is True for the values that the study analyses (under the sample's own matrix, if
    one covers the channel), False for the values as stored, or a particular matrix.
    """

    channel: str
    compensation: Spillover | bool = True
    label: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.label or self.channel


@dataclass(frozen=True, slots=True)
class Ratio:
    """Gating-ML's derived dimension: factor × (numerator - its offset) / (denominator - its offset)."""

    numerator: Dimension
    denominator: Dimension
    factor: float = 1.0
    offsets: tuple[float, float] = (0.0, 0.0)

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"
