import _thread
import inspect
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest

import gtwidgets as gt
from gtwidgets import tasks
from gtwidgets.gatingtree import cost, growth

GROUPS = {"case": "case", "control": "control"}


@pytest.fixture(scope="module")
def wide():
    return gt.simulate(cells=1000, markers=24, samples_per_group=5)


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "cohort"
    gt.write_study(gt.simulate(cells=1000, samples_per_group=4), folder)
    return gt.read_study(folder).within("m1-")


def test_the_number_of_nodes_is_predicted_within_a_factor_of_two(wide):
    predicted = gt.predict_cost(wide, **GROUPS, depth=5)
    assert 0.5 < predicted.nodes / len(gt.grow_tree(wide, **GROUPS, depth=5)) < 2


def test_the_cost_is_asked_for_as_the_tree_is():
    assert inspect.signature(gt.predict_cost).parameters == inspect.signature(gt.grow_tree).parameters


@pytest.mark.parametrize(
    "asked",
    [
        {"outcome": "age"},
        {"outcome": "arm"},
        {"outcome": gt.Survival("age", "died")},
        {"case": "case", "control": "control", "adjust_for": "age"},
    ],
)
def test_the_nodes_of_any_outcome_are_predicted(asked):
    study = gt.simulate(cells=500, markers=6, samples_per_group=6)
    study = study.with_columns(age=[20 + n * 7 % 12 for n in range(12)], arm=list("abc") * 4, died=[1] * 12)
    assert gt.predict_cost(study, **asked).nodes == pytest.approx(len(gt.grow_tree(study, **asked)), abs=1)


def test_a_search_that_cannot_fit_is_refused_with_one_that_can(wide, monkeypatch):
    monkeypatch.setattr(cost, "memory_available", lambda: 10_000_000)
    with pytest.raises(gt.GatingError, match=r"24 markers at depth 6 .* depth=4, or at most 1\d markers"):
        gt.grow_tree(wide, **GROUPS, depth=6)
    assert gt.grow_tree(wide, **GROUPS, depth=4).table.nbytes < 10_000_000


def test_growth_stops_if_it_outruns_the_prediction(wide, monkeypatch):
    monkeypatch.setattr(growth, "memory_available", lambda: 1_000_000)
    with pytest.raises(gt.GatingError, match="do not fit.*depth=3"):
        gt.grow_tree(wide, **GROUPS, depth=4)


def test_a_huge_lattice_with_few_survivors_is_searched_on_its_frontier():
    study = gt.simulate(ratio=2, cells=2000, markers=60, samples_per_group=5)
    deep = gt.grow_tree(study, **GROUPS, depth=9, min_delta=0.3)
    assert deep.counted.lattice.depth < 5
    shallow = gt.grow_tree(study, **GROUPS, depth=3, min_delta=0.3).nodes
    assert set(deep.nodes.query("depth <= 3").gate) == set(shallow.gate)
    assert deep.nodes.depth.max() > 3


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_leaves_the_tree_usable(wide, interruptible):
    tree = gt.grow_tree(wide, **GROUPS, depth=2)
    for stage in ("Counting", "Growing depth 4"):
        interrupt = tasks.reporting(
            lambda label, *_, stage=stage: label == stage and _thread.interrupt_main()
        )
        with pytest.raises(KeyboardInterrupt), interrupt:
            tree.regrow(depth=4)
    pd.testing.assert_frame_equal(tree.regrow(depth=4).nodes, gt.grow_tree(wide, **GROUPS, depth=4).nodes)


def test_worker_processes_give_the_same_tree(on_disk):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        remote = gt.grow_tree(on_disk, **GROUPS, executor=pool)
    local = gt.grow_tree(on_disk, **GROUPS)
    pd.testing.assert_frame_equal(remote.nodes, local.nodes)
    pd.testing.assert_frame_equal(remote.percentages(), local.percentages())


def test_a_dask_cluster_gives_the_same_tree_when_a_worker_dies(on_disk, tmp_path):
    distributed = pytest.importorskip("distributed")

    @dataclass(frozen=True)
    class FatalOnce:
        """A source whose first reader dies."""

        source: object
        mark: Path

        channels = property(lambda self: self.source.channels)
        n_events = property(lambda self: self.source.n_events)
        path = property(lambda self: self.source.path)

        def read(self, *arguments):
            if not self.mark.exists():
                self.mark.touch()
                os._exit(1)
            return self.source.read(*arguments)

    tubes = [tube.root for tube in on_disk.tubes]
    tubes[4] = replace(tubes[4], source=FatalOnce(tubes[4].source, tmp_path / "died"))
    study = gt.Study(tubes, on_disk.sheet, thresholds=on_disk.given).within("m1-")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        remote = gt.grow_tree(study, **GROUPS, executor=client)
    assert (tmp_path / "died").exists()
    pd.testing.assert_frame_equal(remote.nodes, gt.grow_tree(on_disk, **GROUPS).nodes)


@pytest.mark.parametrize(
    ("seconds", "memory", "text"),
    [
        (0.0034, 400_000, "Under 1 s and under 1 MB"),
        (3.26, 45_000_000, "About 3.3 s and about 45 MB"),
        (600, 2_100_000_000, "About 10 minutes and about 2,100 MB"),
    ],
)
def test_a_cost_is_told_no_more_finely_than_it_is_known(seconds, memory, text):
    assert repr(cost.Cost(seconds, memory, 20, 1000)) == f"{text}, for about 20 nodes among 1,000 gates"
