import pytest

from rigs.browser import chromium
from rigs.plain_home import plain_home


@pytest.fixture(scope="session")
def opened(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def browser(opened):
    opened.driver.get("about:blank")
    opened.errors()  # the page of the test before may have missed its daemon
    opened.resize(1200, 800)
    return opened


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with plain_home(tmp_path_factory.mktemp("plain")) as home:
        yield home
