"""How often studies of pure noise raise an alarm.

python benchmarks/calibration.py [--studies 200]

Each study draws its samples at random from a large pool, so the figures depend only on the seeds. Each is
cleaned, has its thresholds estimated and is searched as a user's would be.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from harness import SHARED

import gtwidgets as gt
from gtwidgets.evidence.finding import ALPHA

PERMUTATIONS = 999
POOL = 150  # samples a group
Draw = Callable[[np.random.Generator], gt.Study]


@lru_cache(maxsize=2)
def pool(events: int, paired: bool, batches: int) -> gt.Study:
    options = {"effect": 0, "events": events, "paired": paired, "batches": batches, "batch_shift": 1.5}
    return gt.simulate_cohort(events, samples_per_group=POOL, **options).without_cleaning()


def simulated(
    cases: int, controls: int, events: tuple[int, int] = (3000, 3000), design: str = "plain"
) -> Draw:
    """Donors differ. ``design`` is "plain", "paired", "batches" (uneven ones) or "repeats" (two a donor)."""

    def draw(rng: np.random.Generator) -> gt.Study:
        pools = [pool(n, design in ("paired", "repeats"), 1 + (design == "batches")) for n in events]
        donors = rng.permutation(POOL)
        chosen = [donors[:cases], POOL + (donors[:controls] if design == "paired" else donors[-controls:])]
        if design == "repeats":
            chosen = [np.concatenate([side % POOL, side % POOL + POOL]) for side in chosen]
        if design == "batches":  # a third of the cases, and two thirds of the controls, are in the second
            for side, share in zip(chosen, (1 / 3, 2 / 3), strict=True):
                halves = rng.choice(POOL // 2, len(side), replace=False)
                side[:] = side // POOL * POOL + 2 * halves + (np.arange(len(side)) < share * len(side))
        swapped = POOL * rng.integers(2, size=POOL)  # or every study inherits how the pool's halves differ
        chosen = [(side + swapped[side % POOL]) % (2 * POOL) for side in chosen]
        sides = list(zip(pools, chosen, ("case", "control"), strict=True))
        tubes = [source.tubes[at] for source, side, _ in sides for at in side]
        sheet = pd.concat([source.sheet.iloc[side].assign(group=group) for source, side, group in sides])
        return gt.Study(tubes, sheet).cleaned()

    return draw


def dealt(samples: int, cells: tuple[int, int]) -> Draw:
    """Real cells of 24 markers, dealt at random, so that samples differ by counting noise alone."""
    real = gt.read_study(SHARED / "data" / "melanoma_pd1")
    frame, sizes = real.to_frame(real.markers), np.repeat(cells, samples)
    names = [f"s{number}" for number in range(len(sizes))]
    sheet = pd.DataFrame({"sample": names, "group": np.repeat(["case", "control"], samples)})
    column = pd.Categorical(np.repeat(names, sizes), names)

    def draw(rng: np.random.Generator) -> gt.Study:
        chosen = frame.take(rng.choice(len(frame), sizes.sum(), replace=False)).assign(sample=column)
        return gt.Study.from_frame(chosen, sheet)

    return draw


def alarms(study: gt.Study) -> tuple[bool, bool]:
    """Whether ours has a significant finding, and the paper's procedure a significant pruned node."""
    tree = gt.grow_tree(study, "case", "control")
    ours = any(finding.significant for finding in tree.result(permutations=PERMUTATIONS).found())
    return ours, len(by_the_paper(tree)) > 0


def by_the_paper(tree: gt.GatingTree) -> pd.Series:
    return tree.prune().test(None, adjust="benjamini-yekutieli").query(f"p_adjusted < {ALPHA}")["gate"]


def null_designs() -> Iterator[tuple[str, Draw]]:
    yield "6 v 6", simulated(6, 6)
    yield "25 v 25", simulated(25, 25)
    yield "5 v 20", simulated(5, 20)
    yield "10 pairs", simulated(10, 10, design="paired")
    yield "12 v 12 in uneven batches", simulated(12, 12, design="batches")
    yield "8 v 8 donors, two samples each", simulated(8, 8, design="repeats")
    yield "12 v 12, 2,000 v 10,000 events", simulated(12, 12, events=(2000, 10_000))
    yield "5 v 20, 2,000 v 10,000 events", simulated(5, 20, events=(2000, 10_000))
    if SHARED.is_dir():
        yield "Real cells, 25 v 25", dealt(25, (1000, 1000))
        yield "Real cells, 10 v 10, 800 v 4,000 cells", dealt(10, (800, 4000))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    studies = parser.parse_args().studies
    warnings.simplefilter("ignore", gt.GatingWarning)
    print(f"| False alarms, of {studies} studies | gtwidgets | The paper's procedure |\n|---|---|---|")
    for name, draw in null_designs():
        ours, paper = np.mean([alarms(draw(np.random.default_rng(n))) for n in range(studies)], axis=0)
        print(f"| {name} | {100 * ours:.1f} % | {100 * paper:.1f} % |", flush=True)
