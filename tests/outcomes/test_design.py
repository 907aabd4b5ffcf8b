from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gtwidgets.outcomes.design import design_of
from gtwidgets.study.sheet import Sheet


def design(groups, within="auto", **columns):
    """Each column is a string with a letter a sample, where _ is blank, or a list."""
    values = {name: [None if v == "_" else v for v in column] for name, column in columns.items()}
    sheet = pd.DataFrame({"group": list(groups), **values}, index=[f"s{n}" for n in range(len(groups))])
    sheet_with_roles = Sheet.of(sheet, sheet.index)
    study = SimpleNamespace(sheet_text=sheet, column=sheet.__getitem__, roles=sheet_with_roles.roles)
    return design_of(study, sheet.index, (sheet["group"] == "x").to_numpy(), within)


@pytest.mark.parametrize(
    "columns, within, ways, note",
    [
        ({}, (), 70, "among all samples"),
        ({"donor": "abcdabcd", "batch": "aabbaabb"}, ("donor",), 16, "within each donor"),
        ({"Patient ID": "abcdABCD"}, ("Patient ID",), 16, "within each Patient ID"),
        ({"donor": "abcdefgh", "pair": "abcdabcd"}, ("pair",), 16, "within each pair"),
        ({"donor": "abcdefgh", "batch": "aabbaabb"}, ("batch",), 36, "within each batch"),
        ({"donor": "________", "batch": "aaaaaaaa"}, (), 70, "among all samples"),
        ({"batch": "abcdefgh"}, (), 70, "among all samples"),
        ({"cage": "abcdabcd"}, (), 70, "use within='cage'"),
        ({"donor": "abcdaefg"}, ("donor",), 2 * 20, "unpaired"),
        ({"donor": "ab__ab__"}, ("donor",), 4 * 6, "no donor"),
        ({"batch": "aa__aa__"}, ("batch",), 36, "no batch, and are compared with each other: s2, s3, s6, s7"),
        ({"batch": "aaccaabb"}, ("batch",), 6, "cannot show a difference: s2, s3, s6, s7"),
        ({"subject": "aabcdeff"}, (), 20, "count once: a, f"),
        ({"donor": "aabbaabb"}, ("donor",), 4, "count once: a, b"),
        ({"donor": "aabbccdd", "batch": "abababab"}, ("batch",), 6, "count once"),
    ],
)
def test_the_default_design_comes_from_the_sheet(columns, within, ways, note):
    found = design("xxxxyyyy", **columns)
    assert (found.within, found.relabellings) == (within, ways)
    assert note in " ".join(found.notes)


def test_several_columns_cross_and_none_is_free():
    columns = {"batch": "aabbaabb", "sex": "fmfmfmfm"}
    assert design("xxxxyyyy", ["batch", "sex"], **columns).relabellings == 16
    assert design("xxxxyyyy", None, **columns).relabellings == 70


@pytest.mark.parametrize("permutations", [29, 9999])
def test_labels_move_only_inside_levels(permutations):
    found = design("xxxxyyyyy", batch="aaababbbc")
    drawn = found.labellings(permutations // 2, np.random.default_rng(0))
    assert len(drawn) == min(16, permutations // 2 + 1) and (drawn == found.in_case).all(axis=1).any()
    assert all((drawn[:, units].sum(axis=1) == found.in_case[units].sum()).all() for units in found.levels)
    assert len(np.unique(drawn, axis=0)) >= (16 if permutations > 29 else 5)


def test_samples_are_thinned_to_their_counterparts():
    def kept(found, *cells):
        return found.matched_sizes(np.array(cells)).tolist()

    assert kept(design("xxxyyy"), 10, 500, 90, 100, 300, 200) == [10, 300, 90, 10, 300, 90]
    assert kept(design("xxyy", donor="abab"), 10, 500, 400, 20) == [10, 20, 10, 20]
    assert kept(design("xxyyyy"), 100, 200, 900, 910, 920, 930) == [100, 200, 100, 125, 175, 200]
    assert kept(design("xxyy", donor="aabc"), 300, 100, 100, 100) == [75, 25, 100, 100]


@pytest.mark.parametrize(
    "columns, expected",
    [
        ({"batch": "aaaaaabbbbbb"}, "batch is completely confounded"),
        ({"day": "aaabbbcccddd"}, "day is completely confounded"),
        ({"cage": "aabbccddeeff"}, "rename it donor"),
        ({"batch": "aaaaababbbbb"}, "p-values allow for"),
        ({"sex": "fffffmfmmmmm"}, "test within sex"),
        ({"age": ["61", "55", "70", "68", "49", "66", "31", "52", "40", "28", "45", "37"]}, "age is partly"),
        ({"batch": "aaaabbaaabbb", "donor": "aabbccddeeff", "tube": "abcdefghijkl"}, None),
    ],
)
def test_confounded_columns_are_named(columns, expected):
    found = design("xxxxxxyyyyyy", **columns).confounders
    assert len(found) == 1 and expected in found[0] if expected else not found
