"""Values of a column that were typed in several ways."""

import unicodedata
from collections import Counter, defaultdict

import pandas as pd

from gtwidgets.errors import listing
from gtwidgets.samples.notes import Notes


def one_spelling(values: pd.Series, where: str, notes: Notes) -> pd.Series:
    """Merge values that differ only in case or spaces, unless nothing else differs, as with Aa and aa."""
    spellings = defaultdict(list)
    uses = Counter(filter(None, values))
    for value in sorted(uses, key=lambda value: (-uses[value], _is_untidy(value))):
        spellings[spelling_key(value)].append(value)
    usual = {
        value: alike[0] if len(spellings) > 1 else value for alike in spellings.values() for value in alike
    }
    if changed := [f"{value!r} as {first!r}" for value, first in usual.items() if value != first]:
        notes.warn(
            f"{where}: read {listing(changed)}. If they are meant to differ, give them distinct names."
        )
    return pd.Series([usual.get(value) for value in values], index=values.index, dtype=object)


def spelling_key(value: str) -> str:
    """What is left of a value without its letter case, its spaces and a stray mark at its end."""
    return "".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".,;")


def _is_untidy(value: str) -> bool:
    return value != unicodedata.normalize("NFKC", value).rstrip(".,;")
