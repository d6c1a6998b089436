"""A plan as a Mermaid flowchart."""

import re
from collections.abc import Mapping, Sequence

from dagtui.drawing.glyphs import glyphs
from dagtui.events import StepStatus
from dagtui.plan.model import Step

_STYLES = {
    StepStatus.RUNNING: "fill:#ddf4ff,stroke:#0969da,color:#1f2328",
    StepStatus.COMPLETED: "fill:#dafbe1,stroke:#1a7f37,color:#1f2328",
    StepStatus.FAILED: "fill:#ffebe9,stroke:#cf222e,color:#1f2328",
    StepStatus.SKIPPED: "fill:#f6f8fa,stroke:#818b98,color:#59636e,stroke-dasharray:4 3",
    StepStatus.CANCELLED: "fill:#fff8c5,stroke:#9a6700,color:#1f2328",
}
# Mermaid finds Markdown, HTML, comments, icons and maths even inside quotes.
_PUNCTUATION = re.compile(r"""[!-&*+:-@\[-`{-~]|^[-.]|(?<=\d)[.)](?= )""")


def to_mermaid(steps: Sequence[Step], statuses: Mapping[str, StepStatus] = {}) -> str:
    """Write the flowchart. Nodes are named by position, since Mermaid reads an id like `end` as a keyword."""
    names = {step.id: f"s{number}" for number, step in enumerate(steps, 1)}
    lines = []
    for step in steps:
        status = statuses.get(step.id)
        label = _PUNCTUATION.sub(lambda match: f"#{ord(match[0])};", step.label)
        if status:
            label = f"{glyphs().status[status]} {label}"
        node = f'[["{label}"]]' if step.for_each else f'["{label}"]'
        lines.append(names[step.id] + node + (f":::{status}" if status in _STYLES else ""))
    lines += [f"{names[d]} --> {names[step.id]}" for step in steps for d in step.dependencies if d in names]
    used = set(statuses.values())
    lines += [f"classDef {status} {style}" for status, style in _STYLES.items() if status in used]
    return "\n    ".join(["flowchart TD", *lines]) + "\n"
