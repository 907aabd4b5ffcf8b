"""One marker in some samples: its density, what else is known of it, and the cut that follows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gtwidgets.lazy import lazy
from gtwidgets.thresholds.agreement import Agreement
from gtwidgets.thresholds.cut import Cut, find_cut
from gtwidgets.thresholds.density import BINS, Density
from gtwidgets.thresholds.expectation import Expectation
from gtwidgets.thresholds.quantiles import FULL_WEIGHT_CELLS
from gtwidgets.thresholds.shape import CLEAR_DEPTH, Shape

_NEAR = BINS // 8


@dataclass(frozen=True, eq=False)
class Profile:
    density: Density
    expected: Expectation
    agreement: Agreement | None = None

    @lazy
    def shape(self) -> Shape:
        return Shape(self.density)

    @lazy
    def cut(self) -> Cut:
        return find_cut(self.shape, self.expected, self.agreement)

    @lazy
    def threshold(self) -> float:
        return self.density.value(self.cut.place)

    @property
    def clear(self) -> bool:
        """Whether the cut lies in a clear valley."""
        return self.cut.feature == "valley" and self.shape.sag(self.cut.place) >= 0.8 * CLEAR_DEPTH

    @property
    def other_valleys(self) -> tuple[float, ...]:
        own = self.shape.basin(self.cut.place)
        places = [self.shape.floor_of(lowest) for lowest in self.shape.valleys if lowest not in own]
        return tuple(map(self.density.value, places))

    def among(self, names: Iterable[str]) -> "Profile | None":
        """The marker in some of the samples, if they have cells on its axis."""
        density = self.density.among(names)
        if density is self.density:
            return self
        return Profile(density, self.expected, self.agreement) if density and density.counts.any() else None

    def level_thresholds(self, levels: Mapping[str, Iterable[str]]) -> dict[str, float]:
        """A cut for each batch, or other list of samples.

        An unclear cut that lies far from the common one has followed another feature of the density, and not
        a shift. It would add a batch effect, so that batch gets the common cut.
        """
        thresholds = dict.fromkeys(levels, self.threshold)
        for level, names in levels.items():
            own = self.among(names)
            if own is None or own.density.cells.sum() < FULL_WEIGHT_CELLS:
                continue
            if own.clear or abs(own.cut.place - self.cut.place) <= _NEAR:
                thresholds[level] = own.threshold
        return thresholds
