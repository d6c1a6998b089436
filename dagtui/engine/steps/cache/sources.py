"""The files that a step's `sources` name, which stand in for what cannot be traced."""

import glob
from functools import partial

from dagtui.engine.steps.attempt import Attempt
from dagtui.plan.fanout import task_for
from dagtui.text import encodable
from dagtui.threads import abandonable
from dagtui.workspace.digests import digests_of_matches


async def source_digests(attempt: Attempt, *, shared: bool = False) -> dict[str, str]:
    """Give each matching file's digest by its path. With `shared`, another item's recent look will do."""
    scope = attempt.scope
    digests: dict[str, str] = {}
    for written in attempt.step.spec.sources or ():
        item = attempt.step.item
        pattern = written if item is None else task_for(written, item, glob.escape)
        look = partial(abandonable, partial(digests_of_matches, scope.survey.workspace, pattern))
        found = await (scope.cache.shared(("sources", pattern), look) if shared else look())
        digests |= {encodable(path): digest for path, digest in found.items()}
        if not found:
            step = attempt.step.parent or attempt.step.id
            message = f"In the sources of step {step}, {pattern} matches no file. Check its spelling."
            scope.journal.warn_once("SOURCE_UNMATCHED", message)
    return digests
