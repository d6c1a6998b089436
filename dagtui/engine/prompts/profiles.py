"""What a small model and a large one are each told and given.

A profile is data, and nothing branches on it.
"""

from msgspec import Struct

from dagtui.engine.prompts import prompt


class Profile(Struct, frozen=True):
    """The profile's prompts are in the folder of its `name`. Its tools are in `tools/profiles.py`.

    The four lists name sections of `context/sections.py` and `steps/briefing.py`, in the order in which they
    stand in a prompt. What all calls share comes first, so that providers' caches hit.
    """

    name: str
    plan_system: tuple[str, ...]
    plan_request: tuple[str, ...]
    step_system: tuple[str, ...]
    step_request: tuple[str, ...]
    # The names in `steps/reviews.py` of what a step's result must pass.
    reviews: tuple[str, ...]
    # Small models call read_result whenever it is there, so they get it only when there is a result to read.
    idle_tools_offered: bool
    reads_named_files: bool
    nested_instructions: bool
    plans_checks: bool
    # Limits on what the planner and the analysis are shown. None leaves only the model's window as a limit.
    plan_result_characters: int | None
    analysis_result_characters: int | None
    task_characters: int
    command_output_characters: int
    diff_tokens: int
    diff_context: bool

    def prompt(self, name: str, **values: object) -> str:
        return prompt(f"{self.name}/{name}", **values)


SMALL = Profile(
    name="small",
    plan_system=(),
    plan_request=("conversation", "date_and_files", "sandbox", "own_instructions", "attachments", "goal"),
    step_system=("sandbox", "own_instructions", "mcp_servers"),
    step_request=("conversation", "goal", "attachments", "dependencies", "earlier_attempts", "task"),
    reviews=("used_a_tool",),
    idle_tools_offered=False,
    reads_named_files=True,
    nested_instructions=False,
    plans_checks=False,
    plan_result_characters=500,
    analysis_result_characters=10_000,
    task_characters=500,
    command_output_characters=200,
    diff_tokens=4000,
    diff_context=False,
)
FULL = Profile(
    name="full",
    plan_system=("copies", "instructions", "skills"),
    plan_request=("conversation", "environment", "sandbox", "tree", "attachments", "goal"),
    step_system=("sandbox", "instructions", "skills", "mcp_servers"),
    step_request=(
        *("conversation", "environment", "goal", "attachments"),
        *("dependencies", "isolated", "siblings", "earlier_attempts", "task", "audience"),
    ),
    reviews=("gives_a_list",),
    idle_tools_offered=True,
    reads_named_files=False,
    nested_instructions=True,
    plans_checks=True,
    plan_result_characters=None,
    analysis_result_characters=None,
    task_characters=2000,
    command_output_characters=1500,
    diff_tokens=30_000,
    diff_context=True,
)
PROFILES = {profile.name: profile for profile in (SMALL, FULL)}
