"""The limits at which a tree is pruned."""

from dataclasses import asdict, dataclass

import numpy as np

from gtwidgets.errors import GatingError, setting_name
from gtwidgets.gatingtree.scoring import TOLERANCE

_OF_ROOT = 0.9  # the share of the root's entropy that a node may have by default


@dataclass(frozen=True)
class Limits:
    """The arguments of `GatingTree.prune`."""

    max_entropy: float | None = None
    min_enrichment: float = 0.1
    min_percent: float = 0.1

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            if name == "max_entropy" and limit is None:
                continue
            if not isinstance(limit, int | float | np.number) or np.isnan(limit):
                raise GatingError(setting_name(name) + f" must be a number, not {limit!r}.")

    def ceiling(self, root_entropy: float) -> float:
        """The most entropy that a node may have."""
        return _OF_ROOT * root_entropy if self.max_entropy is None else self.max_entropy

    def and_also(self, other: "Limits | None", root_entropy: float) -> "Limits":
        """The stricter of each limit."""
        if other is None:
            return self
        lower = min(self, other, key=lambda limits: limits.ceiling(root_entropy))
        return Limits(
            lower.max_entropy,
            max(self.min_enrichment, other.min_enrichment),
            max(self.min_percent, other.min_percent),
        )

    def beyond_defaults(self, root_entropy: float) -> "Limits | None":
        """Only the limits that are stricter than their defaults, or None if none is."""
        usual, none = Limits(), Limits(np.inf, -np.inf, -np.inf)
        stricter = Limits(
            self.max_entropy
            if self.ceiling(root_entropy) < usual.ceiling(root_entropy)
            else none.max_entropy,
            self.min_enrichment if self.min_enrichment > usual.min_enrichment else none.min_enrichment,
            self.min_percent if self.min_percent > usual.min_percent else none.min_percent,
        )
        return None if stricter == none else stricter

    def met_by(self, records: np.ndarray, root_entropy: float) -> np.ndarray:
        """Which of some `NODE` records meet every limit."""
        met = records["entropy"] <= self.ceiling(root_entropy) + TOLERANCE
        met &= records["enrichment"] >= self.min_enrichment - TOLERANCE
        met &= records["mean_percent"] >= self.min_percent - TOLERANCE
        return np.asarray(met)
