"""What the user asked for, and which of the gates that were tried gives it most simply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from gtwidgets.errors import GatingError, setting_name
from gtwidgets.sorting.trials import Trial, Trials

POOR_F_SCORE = 0.5
_CLEARLY_BETTER = 0.003  # for a polygon, or for more markers
_BETAS = (1 / 40, 12)  # the range over which purity is traded for recovery
_HALVINGS = 7


@dataclass(frozen=True)
class Aim:
    """The best F-score; or at least some purity, with the most cells; or the reverse."""

    purity: float | None = None
    recovery: float | None = None

    def __post_init__(self) -> None:
        if self.purity is not None and self.recovery is not None:
            raise GatingError(
                "Ask for a purity or a recovery, not both: the other is then as high as it can be."
            )
        for name, share in vars(self).items():
            if share is not None and not (isinstance(share, Real) and 0 < float(share) <= 1):
                raise GatingError(
                    setting_name(name) + f" must be above 0 and at most 1, as 0.95 for 95 %, not {share!r}."
                )

    def is_met(self, trial: Trial) -> bool:
        return trial.purity >= (self.purity or 0) and trial.recovery >= (self.recovery or 0)

    def merit(self, trial: Trial) -> float:
        """Any gate that meets the aim is above every one that does not."""
        if self.purity is None and self.recovery is None:
            return trial.f_score
        asked, other = (trial.purity, trial.recovery) if self.purity else (trial.recovery, trial.purity)
        return 2 + other if self.is_met(trial) else asked + 0.1 * other

    def simplest(self, trials: Sequence[Trial]) -> Trial:
        """The first of some gates, which go from simple to complex, that no other is clearly better than."""
        best = max(map(self.merit, trials))
        return next(trial for trial in trials if self.merit(trial) >= best - _CLEARLY_BETTER)


def trade_off(trials: Trials, aim: Aim) -> list[Trial]:
    """The gate that best serves an aim with one marker, with two, and so on while more are of any use."""
    rounds = [trials.run(1.0)]
    low, middle, high = math.log(_BETAS[0]), 0.0, math.log(_BETAS[1])
    for _ in range(_HALVINGS if aim.purity or aim.recovery else 0):
        met = any(aim.is_met(trial) for shapes in rounds[-1] for trial in shapes)
        low, high = (middle, high) if met == bool(aim.purity) else (low, middle)  # a higher beta takes more
        middle = (low + high) / 2
        rounds.append(trials.run(math.exp(middle)))
    options: dict[int, Trial] = {}
    for same_size in zip(*rounds, strict=True):
        tried = [max(same_shape, key=aim.merit) for same_shape in zip(*same_size, strict=True)]
        chosen = aim.simplest(tried)
        used = len(chosen.sketch.used)
        options[used] = aim.simplest([options[used], chosen]) if used in options else chosen
    return [options[used] for used in sorted(options)]
