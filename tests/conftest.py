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
