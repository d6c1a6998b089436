"""The main job with a real model. CONTRIBUTING.md says how to run it."""

import os

import pytest

from benchmarks.jobs import JOBS
from benchmarks.quality import attempt

pytestmark = pytest.mark.real_model


@pytest.mark.parametrize("name", ["look-up", "ko-look-up"])
def test_a_fact_is_read_from_a_file(name, tmp_path):
    options = ["--model", os.environ["DAGTUI_TEST_MODEL"], "--step-timeout", "1800"]
    if base := os.environ.get("DAGTUI_TEST_API_BASE"):
        options += ["--api-base", base]
    score = attempt(next(job for job in JOBS if job.name == name), tmp_path, options)
    assert score.right and score.achieved
