"""Whether each sample's event happened, in the words that clinical tables use."""

import re
from collections.abc import Sequence

import pandas as pd

from gtwidgets.errors import GatingError, remedy
from gtwidgets.outcomes.columns import filled, with_values
from gtwidgets.outcomes.kept import kept_with_sheet
from gtwidgets.study.study import Study

_DEATH = "dead|died|death|deceased"
EVENTS = rf"{_DEATH}|event|relapsed?|progress(?:ion|ed)|recurr(?:ence|ed)|fail(?:ure|ed)"
_HAPPENED = rf"1|true|t|yes|y|event|{_DEATH}"  # all one kind, however they are mixed
NO_EVENT = "alive|living|survived|cens|censor(?:ed|ing)?|cnsr"
_CENSORED = rf"0|false|f|no|n|{NO_EVENT}|lost to follow ?up|(?:no|not|non) (?:{EVENTS})|(?:{EVENTS}) free"


@kept_with_sheet
def events_in(study: Study, column: str, names: Sequence[str]) -> pd.Series:
    header = str(filled(study, column, names).name)
    typed = study.sheet_text[header].dropna()
    texts = typed.map(_plain)
    happened = ~texts[list(names)].str.fullmatch(_CENSORED).astype(bool)
    kinds = set(texts[list(names)][happened].replace(rf"^(?:{_HAPPENED})$", "event", regex=True))
    # Beside "censored", the one other word can only be the event, whatever it is.
    is_known = texts.eq("censored").any() or all(re.fullmatch(EVENTS, kind) for kind in kinds)
    if len(kinds) > 1 or not is_known:
        cells = typed[list(names)]
        rarest_first = cells.loc[cells.map(cells.value_counts()).sort_values(kind="stable").index]
        shown = with_values(rarest_first.groupby(rarest_first).head(3))
        raise _which_is_the_event(header, f"must say plainly whether the event happened, but has {shown}")
    if _names_its_opposite(header) and not texts.str.fullmatch(f"{EVENTS}|{NO_EVENT}").any():
        raise _which_is_the_event(header, "is called after the lack of an event, so 1 or yes may mean either")
    return happened


def _plain(text: str) -> str:
    """ "Relapse-free" is "relapse free", "1:DECEASED" is "deceased", and "1.0" is "1"."""
    bare = re.sub(r"^\d ?[:=] ?(?=\D)|(?<=\d)[.,]0+$", "", text.casefold())
    return re.sub(r"(?<=\w)[\s_-]+", " ", bare)


def _names_its_opposite(header: str) -> bool:
    """A header that gives its codes, as "status (0 = censored)" does, is no such name."""
    words = re.findall(r"[^\W_]+", header.casefold())
    is_explained = any(re.fullmatch(rf"0|{EVENTS}", word) for word in words)
    return not is_explained and any(re.fullmatch(NO_EVENT, word) for word in words)


def _which_is_the_event(header: str, cause: str) -> GatingError:
    in_sheet = "Add a column called event to the sample sheet, with 1 if it happened and 0 if not."
    in_python = (
        f"Name the event's values, as in study.with_columns(event=study.column({header!r}).isin([...]))."
    )
    return GatingError(
        f"The column {header} {cause}. " + remedy(in_python, command=in_sheet, explorer=in_sheet)
    )
