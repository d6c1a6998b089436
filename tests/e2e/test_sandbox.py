"""The sandbox through the installed command."""

from tests.support.sandbox import need_sandbox

PLAN = """
[[steps]]
id = "install"
run = "echo installed >../tool"
unconfined = true

[[steps]]
id = "build"
run = "cat ../tool >built && echo broken >../tool"
dependencies = ["install"]
"""


def test_a_plan_is_confined_but_for_the_step_that_says_otherwise_and_stays_so_when_resumed(dagtui):
    need_sandbox()
    dagtui.write("plan.toml", PLAN)
    done = dagtui("run", "--plan", "plan.toml", "--permissions", "sandbox", "--json")
    assert [event["confined"] for event in done.of("tool_started")] == [False, True]
    assert "unconfined = true" in done.of("step", step="build", event="completed")[0]["error"]
    resumed = dagtui("resume", "last", "--json")
    assert [event["confined"] for event in resumed.of("tool_started")] == [True]
    assert (
        (dagtui.workspace / "built").read_text()
        == (dagtui.workspace / "../tool").read_text()
        == "installed\n"
    )
    assert "unconfined = true" in dagtui("export", "last", "--format", "plan").stdout


def test_a_failure_that_the_sandbox_cannot_explain_does_not_suggest_leaving_it(dagtui):
    need_sandbox()
    dagtui.write("plan.toml", 'id = "test"\nrun = "echo 2 tests failed; exit 1"')
    done = dagtui("run", "--plan", "plan.toml", "--permissions", "sandbox", "--json")
    error = done.of("step", step="test", event="completed")[0]["error"]
    assert error == "The command exited with status 1: 2 tests failed"
