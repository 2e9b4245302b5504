import httpx
import pytest

from tests.cli.app.serving import serving


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def client(app):
    """One that holds the cookie."""
    with httpx.Client(base_url=app.root, follow_redirects=True, timeout=120, trust_env=False) as own:
        own.get(app.address)
        yield own
