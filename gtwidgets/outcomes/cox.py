"""Cox's proportional hazards model, for many gates at once, with Efron's rule for tied times."""

from typing import NamedTuple

import numpy as np

_MOST_STEPS, _LONGEST_STEP, _SETTLED = 30, 2.0, 1e-7
_RIDGE = 1e-10  # so that a gate that never varies leaves the others' equations solvable


class CoxFit(NamedTuple):
    coefficients: np.ndarray  # (models, terms)
    errors: np.ndarray  # (models, terms) standard errors
    martingales: np.ndarray  # (models, units) each unit's event, less the events expected of it


def fit_cox(terms: np.ndarray, times: np.ndarray, events: np.ndarray, level_of: np.ndarray) -> CoxFit:
    """``terms`` is (models, units, terms), each of about unit spread. Each level has its own baseline."""
    at_risk, ridge = _at_risk(times, events, level_of), _RIDGE * np.eye(terms.shape[2])
    coefficients, errors = np.zeros((2, len(terms), terms.shape[2]))
    martingales, open_ = np.zeros(terms.shape[:2]), np.arange(len(terms))
    for _ in range(_MOST_STEPS):
        own = terms[open_]
        hazards = np.exp(np.clip(np.einsum("mut,mt->mu", own, coefficients[open_]), -200, 200))
        totals = hazards @ at_risk.T
        expected = hazards * ((1 / totals) @ at_risk)
        means = at_risk @ (hazards[..., None] * own) / totals[..., None]
        information = _squares(own * np.sqrt(expected)[..., None]) - _squares(means)
        covariances = np.linalg.inv(information + ridge)
        martingales[open_] = events - expected
        errors[open_] = np.sqrt(np.abs(np.einsum("mtt->mt", covariances)))

        steps = np.einsum("mst,mut,mu->ms", covariances, own, martingales[open_], optimize=True)
        lengths = np.linalg.norm(steps, axis=1)
        coefficients[open_] += steps / np.maximum(lengths / _LONGEST_STEP, 1)[:, None]
        if not len(open_ := open_[lengths > _SETTLED]):
            break
    return CoxFit(coefficients, errors, martingales)


def _at_risk(times: np.ndarray, events: np.ndarray, level_of: np.ndarray) -> np.ndarray:
    """(events, units): how much of each unit is still at risk at each event."""
    happened = np.flatnonzero(events)
    same_level = level_of[happened, None] == level_of
    tied = same_level & (times[happened, None] == times) & (events > 0)
    gone = (tied & (np.arange(len(times)) < happened[:, None])).sum(axis=1) / tied.sum(axis=1)
    return np.asarray((same_level & (times >= times[happened, None])) - gone[:, None] * tied)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows.swapaxes(1, 2) @ rows)
