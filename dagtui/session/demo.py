"""The recording that `dagtui demo` plays.

It is the output of `dagtui export --format json` for one run, compressed and otherwise unchanged. The run
simplified functions in the source of dagtui's first release, in the `sandbox` mode. Its requests were
answered by a large model through a relay, which saw nothing but those requests.
"""

import gzip
import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from dagtui import events as ev

DEMO_LABEL = "Recording of a real run, with its waits shortened"

# The seconds that a viewer is given to take in each kind of event.
_TIME_TO_READ: dict[type[ev.Event], float] = {
    ev.RunStarted: 2.0,
    ev.FollowUp: 2.0,
    ev.Replanning: 2.0,
    ev.CheckAdded: 1.5,
    ev.StepsAdded: 1.5,
    ev.StepLanded: 0.8,
    ev.PlanMade: 0.8,
    ev.CheckStarted: 0.3,
    ev.StepIterated: 0.15,
}
_GLANCE = 0.008


def demo_events() -> list[ev.Event]:
    recorded = gzip.decompress(Path(__file__).with_name("demo.json.gz").read_bytes())
    return [ev.from_fields(fields) for fields in json.loads(recorded)]


def demo_waits(events: Sequence[ev.Event]) -> list[float]:
    """Give the seconds to play between each event and the next, which are never more than really passed."""
    waits, owed = [], 0.0
    for event, following in pairwise(events):
        owed += _TIME_TO_READ.get(type(event), _GLANCE)
        waits.append(min(following.time - event.time, owed))
        owed -= waits[-1]
    return waits
