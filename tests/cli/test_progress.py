"""What `dagtui run` prints on stderr while a run goes on."""

from dagtui.cli.progress import Progress
from dagtui.commands import Cancel
from tests.support.scripted import Gate, ScriptedModels, make_session, plan, step, tool, verdict


async def test_progress_tells_of_added_steps_background_commands_reports_and_resuming(tmp_path, capsys):
    (workspace := tmp_path / "work").mkdir()
    gate = Gate()
    script = {
        "plan": [plan(step("scout", title="Scout")), plan(answer="Enough.")],
        "step:scout": [tool("add_steps", steps=[step("web", title="Web")]), gate, "One part."],
        "step:scout.web": [
            tool("run_command", command="sleep 60", background=True),
            tool("command_output", id=1),
            tool("stop_command", id=1),
            "The server starts.",
        ],
        "analysis": [verdict(False) | {"next": "Try a request."}, verdict()],
    }
    keys = {"tools.permissions": "auto", "run.max_turns": 3}
    session = make_session(workspace, ScriptedModels(script, profile="full"), home=tmp_path, settings=keys)
    session.listen(Progress(session, json=False).on_event)
    running = session.start("Go")
    await gate.reached.wait()
    session.send(Cancel())
    await running
    await (await session.resume())
    await session.aclose()
    lines = [line.strip() for line in capsys.readouterr().err.splitlines()]
    expected = [
        "Scout: add_steps 1 step",
        "> Scout, from its last turn",
        "+ Scout: added 1 step (Web)",
        "Web: run_command sleep 60 (in the background)",
        "Web: command_output sleep 60",
        "Web: stop_command sleep 60",
        "Its report: The server starts.",
        "Next: Try a request.",
    ]
    assert [line for line in lines if line in expected] == expected
