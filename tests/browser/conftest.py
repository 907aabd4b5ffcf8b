import pytest
from browser.front_ends import Screen, jupyter, launched


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as running:
        yield running


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with jupyter(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def screen(browser, lab):
    """A JupyterLab page, which must ask no other host for anything and raise no error."""
    screen = Screen(browser, lab)
    yield screen
    screen.page.close()
    assert screen.foreign == []
    assert screen.faults == []
