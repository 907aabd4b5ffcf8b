"""The method stated slowly and plainly, with no code shared with the engine."""

import math

import numpy as np

EPS = 1e-9


def entropy_given(high, is_case):
    total = 0.0
    for side in (high, ~high):
        for group in (is_case, ~is_case):
            if both := (side & group).sum():
                total -= both / len(high) * math.log2(both / side.sum())
    return total


def plain_tree(samples, is_case, depth=3, min_cells=25, min_delta=0.0, rule="paper"):
    """``samples`` is one {marker: positive flags} a sample. Gates are frozensets of (marker, positive).

    Returns {gate: scores and status} and {(parent, child): (change in E, information gain)}.
    """
    is_case, markers, like_r = np.array(is_case), list(samples[0]), rule == "r-package"
    sizes = np.array([len(sample[markers[0]]) for sample in samples])
    flags = {m: np.concatenate([sample[m] for sample in samples]) for m in markers}
    owner = np.repeat(np.arange(len(samples)), sizes)
    scored = {}

    def score(gate):
        if gate not in scored:
            inside = np.ones(len(owner), bool)
            for marker, positive in gate:
                inside &= flags[marker] == positive
            counts = np.bincount(owner[inside], minlength=len(samples))
            p = counts / sizes
            means = [p[group].mean() for group in (is_case, ~is_case)]
            floors = [0.5 / (group.sum() * sizes[group].max()) for group in (is_case, ~is_case)]
            case, control = np.add(means, 1e-10) if like_r else np.maximum(means, floors)
            h = entropy_given(p > (np.mean(means) if like_r else p.mean()) * (1 + 1e-12), is_case)
            scored[gate] = {
                "enrichment": math.log2(case / control) if counts.any() else 0.0,
                "entropy": round(h, 3) if like_r else h,
                "cells": counts.sum(),
                "mean_percent": 100 * p.mean(),
                "least": counts.min(),
            }
        return scored[gate]

    root = frozenset()
    level = {frozenset([(marker, sign)]) for marker in markers for sign in (False, True)}
    nodes, steps = {}, {(root, gate) for gate in level}
    while level:
        below = set()
        for gate in level:
            parent, status = score(gate), {"exhausted"}
            unused = [m for m in markers if m not in dict(gate)]
            if len(gate) == depth:
                unused, status = [], {"depth"}
            elif like_r and parent["least"] < min_cells:
                unused = []
            for new in (gate | {(marker, sign)} for marker in unused for sign in (False, True)):
                child = score(new)
                if not like_r and child["cells"] <= min_cells:
                    continue
                gain = child["enrichment"] - parent["enrichment"]
                status.add("leaf" if gain > EPS else "peak")
                if like_r:
                    informs = child["enrichment"] > EPS and child["entropy"] < score(root)["entropy"]
                else:
                    informs = child["entropy"] <= parent["entropy"] + EPS
                if gain > min_delta + EPS and informs:
                    status.add("inner")
                    steps.add((gate, new))
                    below.add(new)
            first = next(name for name in ("depth", "inner", "leaf", "peak", "exhausted") if name in status)
            nodes[gate] = parent | {"status": first}
        level = below
    return nodes, {
        (a, b): (score(b)["enrichment"] - score(a)["enrichment"], score(a)["entropy"] - score(b)["entropy"])
        for a, b in steps
    }
