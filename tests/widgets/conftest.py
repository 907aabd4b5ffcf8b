import pytest

import gtwidgets as gt


@pytest.fixture(scope="session")
def cohort():
    return gt.simulate_cohort(samples_per_group=4, events=1500)


@pytest.fixture(scope="session")
def cleaned(cohort):
    return cohort.cleaned()


@pytest.fixture(scope="session")
def simple():
    return gt.simulate(ratio=0.9, samples_per_group=5, cells=4000)


@pytest.fixture
def ask():
    """Make a request as the browser does, and return what is sent back."""

    def ask(widget, action, /, fails=None, **arguments):
        sent = []
        widget.send = lambda content, buffers=None: sent.append((content, buffers))
        number = widget.answered + 1
        widget.set_state({"requests": [{"id": number, "action": action, "arguments": arguments}]})
        assert widget.answered == number
        assert fails in widget.error if fails else widget.error == ""
        for content, buffers in sent:
            return (content["file"], buffers[0]) if buffers else content["reply"]
        return None

    return ask


@pytest.fixture
def settle(ask):
    """Ask for the findings until they come, as the browser does."""

    def settle(explorer):
        while explorer.list_panel.get("unsettled"):
            ask(explorer, "tree.settle")

    return settle


@pytest.fixture
def key():
    """The key of one of an explorer's pre-gates, by its name."""
    return lambda explorer, name: next(s["key"] for s in explorer.gating_panel["steps"] if s["name"] == name)
