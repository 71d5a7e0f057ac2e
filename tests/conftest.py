import os

import pytest

from harness import Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as box:
        yield box


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI: {report.longrepr}"
    return report


def shared_scope(item):
    """The package or module with which the test shares a fixture, such as a cluster, or None."""
    scopes = {found[-1].scope for found in item._fixtureinfo.name2fixturedefs.values()}
    if "package" in scopes:
        return item.path.parent.name
    return f"{item.path.parent.name}.{item.path.stem}" if "module" in scopes else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a cluster go to one test process, so that it is started only once."""
    for item in items:
        if scope := shared_scope(item):
            item.add_marker(pytest.mark.xdist_group(scope))
