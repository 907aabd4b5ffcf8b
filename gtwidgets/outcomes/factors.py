"""Ways to sort samples into kinds, and how closely one goes with the outcome.

``codes`` number each sample's kind. ``labels`` hold each sample's outcome: booleans for two groups, whole
numbers for more, and floats for a measurement.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

BLANK = -1
CONFOUNDED_SHARE = 0.15  # of the labels' variance, beyond what chance explains
_SHUFFLES = 999


@dataclass(frozen=True, eq=False)
class Factor:
    """A column of the sheet, or something that the files say. ``values`` are for messages."""

    name: str
    codes: np.ndarray
    values: list[Hashable]
    numbers: np.ndarray | None = None  # where it is a column of numbers

    @classmethod
    def of(cls, name: str, values: Iterable[Hashable], numbers: np.ndarray | None = None) -> "Factor":
        """Letter case does not matter, and an empty value is blank."""
        given, kinds = list(values), dict[Hashable, int]()
        keys = [value.casefold() if isinstance(value, str) else value for value in given]
        codes = [kinds.setdefault(key, len(kinds)) if key else BLANK for key in keys]
        return cls(name, np.array(codes, dtype=np.int64), given, numbers)

    def at(self, samples: np.ndarray) -> "Factor":
        numbers = None if self.numbers is None else self.numbers[samples]
        return Factor(self.name, self.codes[samples], [self.values[at] for at in samples], numbers)

    @property
    def known(self) -> np.ndarray:
        return np.asarray(self.codes != BLANK)

    @property
    def links(self) -> np.ndarray:
        """Codes in which a blank ties a sample to no other."""
        return np.where(self.known, self.codes, len(self.codes) + np.arange(len(self.codes)))


def kinds(codes: np.ndarray) -> int:
    return len(set(codes.tolist()))


def crossed(*codes: np.ndarray) -> np.ndarray:
    """A code for each combination, numbered from 0 as they first appear."""
    combined = np.zeros(len(codes[0]), dtype=np.int64)
    for part in codes:
        combined = pd.factorize(combined * len(part) + pd.factorize(part)[0])[0]
    return combined


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes that samples share if a chain of either kind joins them."""
    joined = first.copy()
    for code in np.unique(second[is_shared(second)]):
        chain = np.isin(joined, joined[second == code])
        joined[chain] = joined[chain].min()
    return crossed(joined)


def firsts(codes: np.ndarray) -> np.ndarray:
    """The first sample of each kind."""
    return np.unique(codes, return_index=True)[1]


def spreads(codes: np.ndarray, unit_of: np.ndarray) -> np.ndarray:
    """A code for each unit, shared by those whose samples are of the same kinds."""
    held: list[set[int]] = [set() for _ in range(unit_of.max() + 1)]
    for unit, code in zip(unit_of.tolist(), codes.tolist(), strict=True):
        held[unit].add(code)
    return Factor.of("", map(frozenset, held)).codes


def is_shared(codes: np.ndarray) -> np.ndarray:
    """Whether each sample has another of its kind."""
    plain = crossed(codes)
    return np.asarray(np.bincount(plain)[plain] > 1)


def is_mixed(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each sample's kind holds more than one label."""
    plain = crossed(codes)
    return np.isin(plain, plain[labels != labels[firsts(plain)][plain]])


def one_by_one(labels: np.ndarray) -> list[np.ndarray]:
    """Each of three or more groups against the rest. Any other outcome is as it stands."""
    many = labels.dtype.kind == "i" and kinds(labels) > 2
    return [labels == group for group in np.unique(labels)] if many else [labels]


def explained(codes: np.ndarray, labels: np.ndarray) -> float:
    """The share of the labels' variance that lies between the kinds."""
    if len(each := one_by_one(labels)) > 1:
        return max(explained(codes, own) for own in each)
    plain, centred = crossed(codes), labels - labels.mean()
    between = (np.bincount(plain, centred) ** 2 / np.bincount(plain)).sum()
    return float(between / (centred @ centred)) if centred.any() else 0.0


def beyond_chance(share: float, samples: int, fitted: int) -> float:
    """An explained share, less what so many fitted values explain by chance: the adjusted R²."""
    return 1 - (1 - share) * (samples - 1) / (samples - fitted) if samples > fitted else share


def chance_of_following(codes: np.ndarray, labels: np.ndarray) -> float:
    """How often labels that were dealt at random go with the kinds as closely as these do."""
    if len(each := one_by_one(labels)) > 1:
        return len(each) * min(chance_of_following(codes, own) for own in each)
    sizes = np.sort(np.bincount(crossed(codes)))  # sorted, so that the order of the sheet does not matter
    centred = np.sort(labels - labels.mean())
    dealt = np.random.default_rng(0).permuted(np.tile(centred, (_SHUFFLES, 1)), axis=1)
    sums = np.add.reduceat(dealt, np.cumsum(sizes) - sizes, axis=1)
    shares = (sums**2 / sizes).sum(axis=1) / (centred @ centred)
    return float((1 + (shares >= explained(codes, labels) - 1e-9).sum()) / (1 + _SHUFFLES))
