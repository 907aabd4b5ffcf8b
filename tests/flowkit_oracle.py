"""Recount exports with FlowKit, which shares no code with us."""

import warnings
from pathlib import Path
from urllib.parse import unquote

import flowkit
import numpy as np
from lxml import etree

from gtwidgets.gates import Box, Condition
from gtwidgets.interchange.hierarchy import plan

ID = "{http://www.isac-net.org/std/Gating-ML/v2.0/gating}id"


def linked_files(workspace):
    """The FCS files that a workspace's links lead to, in order."""
    return [
        Path(workspace).parent / unquote(e.get("uri").removeprefix("file:"))
        for e in etree.parse(workspace).iter("DataSet")
    ]


def workspace_masks(path, only=None):
    """For each sample in order, FlowKit's cells in each population, by the population's name."""
    files = linked_files(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        workspace = flowkit.Workspace(str(path), [str(file) for file in files[:only]], filename_as_id=True)
        workspace.analyze_samples(use_mp=False)
    results = {file.name: workspace.get_gating_results(file.name) for file in files[:only]}
    return [
        {name: result.get_gate_membership(name, above) for name, above in workspace.get_gate_ids(file)}
        for file, result in results.items()
    ]


def gatingml_masks(path, files):
    """The same for a Gating-ML file and some FCS files."""
    names = {e.get(ID): e.findtext("{*}custom_info/name") for e in etree.parse(path).getroot() if e.get(ID)}
    strategy = flowkit.parse_gating_xml(str(path))
    results = [strategy.gate_sample(flowkit.Sample(str(file)), cache_events=True) for file in files]
    return [{name: result.get_gate_membership(key) for key, name in names.items()} for result in results]


def assert_same_cells(masks, gates, study):
    """Compare with the gates themselves, so that the hierarchy is on trial too."""
    ends, held = plan(gates, study).ends, 0
    assert masks
    for found, tube in zip(masks, study.tubes, strict=False):
        rows = np.concatenate([events.positions for events in tube.blocks(())])
        for gate, level in zip(gates, ends, strict=True):
            ours = rows[tube.mask(gate)]
            assert np.array_equal(np.flatnonzero(found[level.name]), ours), (tube.name, gate)
            held += len(ours)
    assert held


def random_gates(study, count, seed=0, markers=None):
    """Boxes, unions and complements. Cuts lie on a cell's own value, on zero, or between cells."""
    random = np.random.default_rng(seed)
    dimensions = [study.panel.find(name).dimension for name in markers or study.markers]
    values = study.tubes[0].values(dimensions)

    def cut():
        row = random.integers(len(dimensions))
        on_cell, other = random.choice(values[row][~np.isnan(values[row])], 2).astype(float)
        place = random.choice([on_cell, 0.0, (on_cell + other) / 2], p=[0.5, 0.1, 0.4])
        return Condition(dimensions[row], float(place), bool(random.integers(2)))

    def box():
        shared = boxes[random.integers(len(boxes))].conditions[: random.integers(4)] if boxes else ()
        boxes.append(Box((*shared, *(cut() for _ in range(random.integers(1, 4))))))
        return boxes[-1]

    boxes = []
    forms = [lambda: box() | box(), lambda: ~box(), lambda: box() & (box() | ~box()) & box(), *[box] * 27]
    return [forms[n % len(forms)]() for n in range(count)]
