from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore_api.app import create_app
from teamlore_api.metrics import Metrics
from teamlore_api.rates import Rates
from teamlore_api.services import Services
from teamlore_api.site import Site
from tests.console import chromium
from tests.console.visitors import ADMIN, VIEWER, Visitor
from tests.serving import PASSWORD

PATIENCE = 30_000


@pytest.fixture
def services(clock):
    """The application runs in this process, on the test's clock. The browser's tests start real servers."""
    settings = load_settings()
    with closing(Installation(settings, clock)) as installation:
        site = Site(settings, "127.0.0.1")
        yield Services(installation, Accounts(installation), site, Rates(settings), Metrics())


@pytest.fixture
def visit(services):
    """`visit()` is another browser, with no cookies."""
    app = create_app(services)
    return lambda **headers: Visitor(TestClient(app, base_url="http://127.0.0.1", headers=headers))


@pytest.fixture
def operator(admin, visit):
    admin.create_person(ADMIN, operator=True, password=PASSWORD)
    visitor = visit()
    visitor.sign_in(ADMIN)
    return visitor


@pytest.fixture
def viewer(admin, visit):
    admin.create_person(VIEWER, role="viewer", password=PASSWORD)
    visitor = visit()
    visitor.sign_in(VIEWER)
    return visitor


@pytest.fixture(scope="module")
def browser(missing):
    expect.set_options(timeout=PATIENCE)
    with (
        sync_playwright() as playwright,
        closing(chromium.launch(playwright) or missing("chromium")) as browser,
    ):
        yield browser


@pytest.fixture
def new_page(browser):
    """The test fails if a page logs an error, breaks the CSP, opens a dialog or asks another origin."""
    faults, contexts = [], ExitStack()

    def open_page(*origins, refusals=(), **options):
        page = contexts.enter_context(browser.new_context(base_url=origins[0], **options)).new_page()
        expected = [f"status of {status}" for status in refusals]
        ours = tuple(f"{origin}/" for origin in origins)
        page.on("console", lambda said: any(e in said.text for e in expected) or faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
        return page

    with contexts:
        yield open_page
    assert faults == []


@pytest.fixture
def site(admin, serve):
    admin.create_person(ADMIN, operator=True, password=PASSWORD)
    return serve().url
