"""One tab of an explorer."""

from collections.abc import Iterator

from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.session import Session

Panels = Iterator[tuple[str, Panel]]


class Tab:
    """It keeps what is only a way of looking, which undo and saving ignore. ``do_x`` serves the request x."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def panels(self) -> Panels:
        raise NotImplementedError
