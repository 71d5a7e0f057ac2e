import pytest

from cloudwatch.fakes import Gate, Moto
from harness import Sandbox


@pytest.fixture(scope="package")
def moto():
    with Sandbox() as sandbox:
        yield Moto(sandbox)


@pytest.fixture(scope="module")
def gate(moto):
    with Gate(moto) as gate:
        yield gate


@pytest.fixture(autouse=True)
def each_call_is_signed_as_botocore_would(gate):
    yield
    gate.fault = lambda call: False
    assert gate.wrongly_signed == []
