"""All that any release offered is still offered. Never change a release's list to pass this test."""

import json
from pathlib import Path

import pytest

from tests.promises.interface import TOPICS

RELEASES = [json.loads(file.read_bytes()) for file in Path(__file__).parent.glob("release-*.json")]

# A release's statement, and a later one that means the same to a user.
SAME_MEANING = {
    # A step still gets 600 seconds when the setting is unset.
    "run.step_timeout defaults to 600.0": "run.step_timeout defaults to null",
}


@pytest.mark.parametrize("topic", TOPICS)
def test_all_that_a_release_offered_remains(topic, tmp_path):
    promised = {statement for release in RELEASES for statement in release.get(topic, ())}
    offered = set(TOPICS[topic](tmp_path))
    broken = sorted(each for each in promised if not offered & {each, SAME_MEANING.get(each)})
    assert promised
    assert not broken, "These are no longer true:\n" + "\n".join(broken)


def test_no_topic_of_a_release_goes_unchecked():
    assert {topic for release in RELEASES for topic in release} <= set(TOPICS)
