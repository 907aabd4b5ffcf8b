import numpy as np
import pandas as pd
import pytest

import gtwidgets as gt

CUTS = dict.fromkeys(["Viability", "CD3", "CD4", "CD8", "CD25", "CD38", "IFNg"], 1500)


@pytest.fixture(scope="package")
def tree():
    cohort = gt.simulate_cohort()
    study = gt.Study(cohort.tubes, cohort.sheet, thresholds=CUTS).within("Viability-")
    return gt.grow_tree(study, "case", "control").prune()


@pytest.fixture(scope="package")
def marked_up():
    """A paired study in which every name is also markup."""
    rng, names = np.random.default_rng(0), [f"<i>s\x0b{n}</i>" for n in range(8)]
    sheet = pd.DataFrame(
        {"sample": names, "group": ['<u>"A"</u>', "B & 'b'\\"] * 4, "donor": np.arange(8) // 2}
    )
    cells = pd.DataFrame({"sample": np.repeat(names, 300), "γδ.[x]": rng.normal(size=2400)})
    cells["<script>x</script>"] = rng.normal(size=2400) + np.repeat([1, 0] * 4, 300)
    study = gt.Study.from_frame(cells, sheet, thresholds={"γδ.[x]": 0, "<script>x</script>": 1})
    return gt.grow_tree(study, *sheet["group"][:2])
