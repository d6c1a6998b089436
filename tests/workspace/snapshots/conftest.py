import pytest

from tests.support.project import project_in


@pytest.fixture
async def project(tmp_path):
    async with project_in(tmp_path) as made:
        yield made
