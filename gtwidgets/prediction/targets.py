"""Any outcome as columns of scores, which a gate may go up or down with."""

import numpy as np

from gtwidgets.errors import GatingError

_SAMPLES_A_CLASS = 3  # whole numbers are classes if each is shared by this many samples on average


def targets_of(outcome: np.ndarray) -> np.ndarray:
    """(samples, targets), centred and of length 1: one for each of many classes, and otherwise one."""
    if outcome.dtype.names:
        scores = _martingale_residuals(outcome)[:, None]
    elif _is_number(outcome):
        scores = outcome.astype(float)[:, None]
    else:
        classes, codes = np.unique(outcome, return_inverse=True)
        scores = np.eye(len(classes))[codes][:, 1 if len(classes) == 2 else 0 :]
    centred = scores - scores.mean(axis=0)
    if not np.isfinite(centred).all() or np.allclose(centred, 0, atol=1e-12 * np.abs(scores).max()):
        raise GatingError("The outcome must be finite, and must differ between the samples.")
    return np.asarray(centred / np.linalg.norm(centred, axis=0))


def _is_number(outcome: np.ndarray) -> bool:
    if outcome.dtype.kind not in "iuf":
        return False
    return bool((outcome % 1).any()) or len(np.unique(outcome)) * _SAMPLES_A_CLASS > len(outcome)


def _martingale_residuals(outcome: np.ndarray) -> np.ndarray:
    """Each event less the Nelson-Aalen hazard up to its time. The fields are the event and the time."""
    fields = outcome.dtype.names or ()
    if len(fields) != 2 or outcome[fields[0]].dtype != bool:
        raise GatingError("Give survival as records of two fields: whether the event happened, and the time.")
    died, time = (outcome[field].astype(float) for field in fields)
    reached = time[:, None] >= time
    return np.asarray(died - reached @ (died / reached.sum(axis=0)))
