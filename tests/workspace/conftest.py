from functools import partial

import pytest

from tests.support.workbench import Workbench


@pytest.fixture
def make(tmp_path):
    return partial(Workbench, tmp_path)


@pytest.fixture
def bench(make):
    return make()
