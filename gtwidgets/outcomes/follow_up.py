"""Columns that say what became of a patient. These come after the sample, and so are no confounders."""

import re
from collections.abc import Iterable

import numpy as np

from gtwidgets.outcomes.compared import Compared
from gtwidgets.outcomes.events import EVENTS, NO_EVENT
from gtwidgets.outcomes.factors import Factor, crossed, kinds
from gtwidgets.samples.roles import header_words

_ENDPOINTS = "survival|surv|os|pfs|dfs|rfs|efs|dss|ttp|follow|followup|fu|futime|fustat"
_FATES = f"{EVENTS}|{NO_EVENT}|vital"
_DURATIONS = "time|days|weeks|months|years"
_FILLERS = "overall|disease|free|status|last|up|to|until|in|of|d|wk|mo|yrs?|yes|no"
_ALL_WORDS = f"{_ENDPOINTS}|{_FATES}|{_DURATIONS}|{_FILLERS}"


def is_follow_up(column: Factor, compared: Compared) -> bool:
    """By its header, or as a bare "days" is where those who died are compared with the others."""
    events = filter(_is_called_follow_up, _events_beside(column, compared))
    are_groups = (np.array_equal(crossed(event.codes), crossed(compared.labels)) for event in events)
    return _is_called_follow_up(column) or any(are_groups)


def may_be_survival_time(column: Factor, compared: Compared) -> bool:
    """Beside "died" or "status", a bare "days" may be one. It may also be the time since an infection."""
    return bool(_events_beside(column, compared))


def likeliest_time(headers: Iterable[str]) -> str:
    """The header that best names the time to an event, or else the first."""
    return _likeliest(headers, f"{_ENDPOINTS}|{_DURATIONS}")


def likeliest_event(headers: Iterable[str]) -> str:
    """The header that best names an event, or else the first."""
    return _likeliest(headers, f"{_ENDPOINTS}|{EVENTS}|status")


def _likeliest(headers: Iterable[str], pattern: str) -> str:
    """Of two with such a word, "OS months" goes before "age in years", and "died" before "CMV status"."""

    def fit(header: str) -> tuple[bool, bool]:
        words = header_words(header)
        return (has_word := _any_is(words, pattern)), has_word and _all_are(words, _ALL_WORDS)

    return max(headers, key=fit)


def _is_called_follow_up(column: Factor) -> bool:
    """The whole header counts: "OS (months)", "days to death" and "died" are, and "dead cells" is not."""
    words = header_words(column.name)
    if not _all_are(words, _ALL_WORDS):
        return False
    is_event_or_its_time = _has_two_values(column) or _any_is(words, _DURATIONS)
    return _any_is(words, _ENDPOINTS) or (_any_is(words, _FATES) and is_event_or_its_time)


def _events_beside(column: Factor, compared: Compared) -> list[Factor]:
    """The sheet's columns of events, if this one's header names only a unit of time."""
    if not _all_are(header_words(column.name), _DURATIONS):
        return []
    binary = filter(_has_two_values, compared.columns.values())
    return [own for own in binary if _is_called_follow_up(own) or header_words(own.name) == ["status"]]


def _has_two_values(column: Factor) -> bool:
    return kinds(column.codes[column.known]) == 2


def _all_are(words: list[str], pattern: str) -> bool:
    return bool(words) and all(re.fullmatch(pattern, word) for word in words)


def _any_is(words: list[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)
