import pytest

from tests.support.sandbox import need_sandbox


@pytest.fixture(autouse=True)
def _working_bubblewrap():
    need_sandbox()
