import pytest

from harness.s3 import S3


# Of session scope, so that tests which share only this may still run in different processes.
@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server):
    """An empty prefix. A fixture of wider scope takes `s3_server.empty()`."""
    return s3_server.empty()
