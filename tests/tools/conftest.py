from functools import partial

import pytest

from tests.support.workbench import Workbench


@pytest.fixture
def make(tmp_path):
    return partial(Workbench, tmp_path)


@pytest.fixture
def bench(make):
    return make()


@pytest.fixture
async def full(make):
    """A bench for a large model that sees. Its step is ended afterwards."""
    bench = make(profile="full", sees_images=True)
    yield bench
    await bench.step("a").aclose()
