"""Isolated steps: when there are any, how their changes land, and what becomes of those that do not."""

import asyncio
import threading

import pytest

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.history.export import export
from dagtui.session.diff import diff_notes, diff_of
from dagtui.workspace.copies.landing import Landings
from tests.support.copies import AUTO, COPIES, LINES, edit, files_in, meanwhile, outputs, put, sh, write
from tests.support.scripted import Gate, plan, step, tool, verdict, written

GIVE_UP = tool("fail_step", reason="It cannot be done.")
ONE = plan(step("a"))


def isolated(t):
    return {event.step for event in t.of(ev.StepStarted) if event.isolated}


@pytest.mark.parametrize(
    ("settings", "from_file", "expected"),
    [
        ({}, False, "bc"),
        ({"run.max_concurrency": 1}, False, ""),
        ({"tools.snapshots": False}, False, ""),
        ({"run.isolation": "shared"}, False, ""),
        ({"run.isolation": "copies"}, False, "abcd"),
        ({}, True, ""),
        ({"run.isolation": "auto"}, True, "bc"),
    ],
)
async def test_a_step_is_isolated_when_it_has_company(trial, tmp_path, settings, from_file, expected):
    steps = step("a"), step("b", "a"), step("c", "a"), step("d", "b", "c")
    t = trial({"plan": plan(*steps), "step:*": [tool("list_files"), "Done."]}, settings)
    await t.run(plan=written(*steps) if from_file else None)
    assert isolated(t) == set(expected)
    assert not list(tmp_path.glob("home/snapshots/*")), "steps that only read cost nothing"


async def test_a_step_decides_for_itself(trial):
    t = trial(settings={"run.isolation": "auto"})
    await t.run(plan=written(step("a", isolated=False), step("b"), step("c", "a", "b", isolated=True)))
    assert isolated(t) == {"b", "c"}


async def test_siblings_see_no_half_made_work_and_their_changes_are_merged(trial, workspace):
    put(workspace, {"x.txt": LINES, "gone.txt": "old"})
    script = {
        "plan": plan(step("a"), step("b"), step("c", "a", "b")),
        "step:a": [edit("x.txt", "line 1\n", "A\n"), sh("rm gone.txt"), a := Gate()],
        "step:b": [go := Gate(sh("sed -i s/line.9/B/ x.txt; head -1 x.txt; ls; pwd")), b := Gate()],
        "step:c": [sh("grep -v line x.txt"), "Done."],
    }
    t = trial(script, AUTO, profile="full")
    t.start()
    await t.reach(a)
    go.open()
    await t.reach(b)
    assert outputs(t, "b") == [f"line 1\ngone.txt\nx.txt\n{workspace}"]
    assert files_in(workspace) == {"x.txt": LINES, "gone.txt": "old"} and not t.session.run.made()
    assert (t.step("a").unlanded.added, t.step("a").unlanded.removed) == (1, 2)
    a.open(), b.open()
    assert (await t.end()).status == "achieved"
    assert outputs(t, "c") == ["A\nB"]
    assert {e.step: e.paths for e in t.of(ev.StepLanded)} == {"a": ("gone.txt", "x.txt"), "b": ("x.txt",)}
    assert {e.step: e.by for e in t.of(ev.FileChanged)} == {"a": "tool", "b": "command"}
    assert "private copy" in t.prompt("plan") and "private copy" in t.prompt("step:a")
    assert "private copy" not in t.prompt("step:c") and 'isolation = "auto"' in export(t.events, "plan")
    await t.session.submit(cmd.UndoChanges(step="a"))
    assert files_in(workspace) == {"x.txt": LINES.replace("line 9", "B"), "gone.txt": "old"}


async def test_the_agent_is_told_which_files_changed_before_its_copy_was_taken(trial, workspace):
    put(workspace, {"x.txt": "one", "y.txt": "one"})
    reads = tool("read_file", path="x.txt"), tool("read_file", path="y.txt")
    late = meanwhile(workspace, {"x.txt": "mine"}, write("x.txt", "two"))
    t = trial({"plan": ONE, "step:a": [reads, late, "Done."]}, COPIES)
    await t.run()
    assert "x.txt changed since you read it" in outputs(t, "a")[-1]
    assert outputs(t, "a")[-1].endswith("[These files have changed since you read them: x.txt.]")
    assert files_in(workspace)["x.txt"] == "mine"


async def test_a_conflict_goes_back_to_the_agent(trial, workspace):
    put(workspace, {"x.txt": "one\n"})
    turns = [edit("x.txt", "one", "two"), meanwhile(workspace, {"x.txt": "mine\n"}), sh("cat x.txt")]
    t = trial({"plan": ONE, "step:a": [*turns, fix := Gate(sh("echo both > x.txt")), "Done."]}, COPIES)
    t.start()
    await t.reach(fix)
    assert outputs(t, "a")[-1].startswith("<<<<<<< this step\ntwo\n=======\nmine\n>>>>>>> the folder")
    assert t.step("a").conflicts == ("x.txt",) and files_in(workspace) == {"x.txt": "mine\n"}
    fix.open()
    assert (await t.end()).status == "achieved" and files_in(workspace) == {"x.txt": "both\n"}
    await t.session.submit(cmd.UndoChanges())
    assert files_in(workspace) == {"x.txt": "mine\n"}


@pytest.mark.parametrize("botch", ["true", "sed -i '/^[<>]/d' x.txt", "cp x.txt y.txt; echo ok > x.txt"])
async def test_a_conflict_that_is_left_marked_fails_the_step_and_never_lands(trial, workspace, botch):
    put(workspace, {"x.txt": "one\n"})
    turns = [edit("x.txt", "one", "two"), meanwhile(workspace, {"x.txt": "mine\n"}), sh(botch), "Done."]
    t = trial({"plan": ONE, "step:a": turns}, COPIES)
    await t.run()
    assert t.statuses == {"a": "failed"} and "has conflict markers" in t.step("a").error
    assert t.prompt("step:a").count("Your result was not accepted") == 2
    with pytest.raises(DagtuiError, match=r"Nothing has landed.*\n.\.txt is in the way"):
        await t.session.submit(cmd.LandChanges("a"))
    assert files_in(workspace) == {"x.txt": "mine\n"}


@pytest.mark.parametrize(
    ("ours", "theirs", "resolve", "result"),
    [
        (r"printf 'b\0' > d/x", r"printf 'c\0' > d/x", "mv d/x.this-step d/x", {"d/x": "b\0"}),
        ("rm -r d", "echo mine > d/x", "echo kept > d/x", {"d/x": "kept\n"}),
        ("echo two > d/x", "rm -r d", "rm -r d", {}),
        ("echo two > d/y", "rm -r d; echo mine > d", "mv d-y.this-step y", {"d": "mine\n", "y": "two\n"}),
    ],
)
async def test_conflicts_that_are_not_between_lines(trial, workspace, ours, theirs, resolve, result):
    put(workspace, {"d/x": "one\n"})
    turns = [sh(ours), gate := Gate(), "Nothing to do.", sh(resolve), "Done."]
    t = trial({"plan": ONE, "step:a": turns}, COPIES)
    t.start()
    await t.reach(gate)
    await (await asyncio.create_subprocess_exec("bash", "-c", theirs, cwd=workspace)).wait()
    gate.open()
    await t.end()
    assert t.statuses == {"a": "completed"} and "was not accepted" in t.prompt("step:a")
    assert files_in(workspace) == result


async def test_the_check_runs_again_if_the_folder_moved_on_and_can_stop_the_landing(
    trial, workspace, held_command
):
    check = f"test -e theirs || {held_command.text}; ! test -e theirs || test -e mended"
    turns = [write("ours", ""), "Done.", write("mended", ""), "Done."]
    t = trial({"step:a": turns}, COPIES)
    t.start(plan=written(step("a", check=check)))
    await t.until(lambda: t.of(ev.CheckStarted))
    put(workspace, {"theirs": ""})
    held_command.release()
    assert (await t.end()).proof == "checked"
    assert [check.passed for check in t.of(ev.Checked)] == [True, False, True]
    assert "merged into your copy: theirs" in t.prompt("step:a")
    assert [event.paths for event in t.of(ev.StepLanded)] == [("mended", "ours")]


async def test_steps_that_all_change_one_line_all_land(trial, workspace):
    put(workspace, {"x.txt": "start\n"})

    def agent(request):
        last = request.messages[-1]
        if last.role == "tool":
            return "Done."
        return sh("sed -i '/^[<=>]/d' x.txt" if "markers" in last.text else f"echo {request.call} >> x.txt")

    t = trial({"plan": plan(*map(step, "abcdef")), "step:*": agent}, COPIES | {"run.max_concurrency": 6})
    await t.run()
    assert sorted(files_in(workspace)["x.txt"].split()) == ["start", *(f"step:{name}" for name in "abcdef")]
    assert max(sum(e.step == name for e in t.of(ev.LandingConflict)) for name in "abcdef") <= 2


async def test_a_failed_step_lands_nothing_until_the_user_lands_it(trial, workspace):
    t = trial({"plan": ONE, "step:a": [write("d/new.txt", "half\n"), GIVE_UP]}, COPIES, stored=True)
    await t.run()
    run, ended = t.session.run, t.session.run.time
    assert list(workspace.iterdir()) == [] and "+half" in t.step("a").held.diff
    assert "changes are not in the folder: d/new.txt" in t.prompt("analysis")
    assert b"+half" in diff_of(run, "a", t.session.sources.folders).patch
    assert not diff_of(run, None, t.session.sources.folders).files
    await t.session.submit(cmd.LandChanges("a"))
    assert files_in(workspace) == {"d/new.txt": "half\n"} and (t.session.run.held, run.time) == ([], ended)
    with pytest.raises(DagtuiError, match="landed already"):
        await t.session.submit(cmd.LandChanges("a"))
    await t.session.submit(cmd.UndoChanges())
    assert list(workspace.iterdir()) == []


async def test_a_retry_goes_on_from_what_a_stopped_step_held(trial, workspace):
    turns = [sh("echo one > x; echo started; sleep 60"), tool("read_file", path="x"), write("y", ""), "Done."]
    t = trial({"plan": ONE, "step:a": turns}, COPIES)
    t.start()
    await t.until(lambda: t.of(ev.ToolOutput))
    t.send(cmd.StopStep("a"))
    await t.end()
    assert files_in(workspace) == {} and t.step("a").held.paths == ("x",)
    await t.resume(retry=cmd.RetryStep("a"))
    assert outputs(t, "a")[0] == "one\n" and "They are in your copy" in t.prompt("step:a")
    assert files_in(workspace) == {"x": "one\n", "y": ""} and not t.session.run.held


async def test_a_replan_is_shown_held_changes_and_can_go_on_from_them(trial, workspace):
    script = {
        "plan": [plan(step("a"), step("b")), ONE],
        "step:a": [write("x", "half\n"), GIVE_UP, "Done."],
        "analysis": [verdict(False, 0.1), verdict()],
    }
    t = trial(script, AUTO)
    await t.run()
    assert "did not land" in t.prompt("plan") and "+half" in t.prompt("plan")
    assert files_in(workspace) == {"x": "half\n"} and not t.session.run.held
    assert t.step("a").landed.round == 2


async def test_a_step_that_is_cancelled_while_it_lands_completes(trial, workspace, monkeypatch):
    begun, go, land = threading.Event(), threading.Event(), Landings.land
    monkeypatch.setattr(Landings, "land", lambda *given: (begun.set(), go.wait(30), land(*given))[-1])
    t = trial({"plan": ONE, "step:a": [write("x", ""), "Done."]}, COPIES)
    t.start()
    await asyncio.to_thread(begun.wait, 30)
    with pytest.raises(DagtuiError, match="already ended"):
        t.send(cmd.MessageStep("a", "Wait."))
    t.send(cmd.Cancel())
    await asyncio.sleep(0.01)
    go.set()
    assert (await t.end()).status == "cancelled"
    assert t.statuses == {"a": "completed"} and files_in(workspace) == {"x": ""}


async def test_a_landing_is_not_taken_for_the_change_of_a_running_command(trial, workspace, held_command):
    t = trial({"step:a": [go := Gate(write("landed", "")), "Done."]}, COPIES)
    t.start(plan=written(step("a"), {"id": "c", "run": f"touch own; echo started; {held_command.text}"}))
    await t.until(lambda: t.of(ev.ToolOutput))
    go.open()
    await t.until(lambda: t.step("a").finished)
    held_command.release()
    await t.end()
    assert [(event.step, event.path) for event in t.of(ev.FileChanged)] == [("c", "own"), ("a", "landed")]


async def test_held_changes_can_be_named_after_a_later_round_reused_their_id(trial, workspace):
    script = {
        "plan": [ONE, plan(step("a", task="Do another thing")), ONE],
        "step:a": [write("x", "half\n"), GIVE_UP, write("y", ""), "Done."],
        "analysis": [verdict(False, 0.1), verdict()],
    }
    t = trial(script, COPIES, stored=True)
    await t.run()
    run, folders = t.session.run, t.session.sources.folders
    assert diff_notes(run, "a", diff_of(run, "a", folders))[0].endswith(f"dagtui diff {run.id} a --round 1")
    assert b"+half" in diff_of(run, "a", folders, 1).patch
    await t.run("Go on")
    assert "changes that had not reached these files: x" in t.prompt("plan")
    await t.session.submit(cmd.LandChanges("a", run.id))
    assert files_in(workspace) == {"x": "half\n", "y": ""}


@pytest.mark.parametrize(("command", "left"), [("true", ["y"]), ("sed -i s/one/two/ x y", ["x", "y"])])
async def test_what_landed_is_undone_whole_if_a_command_changed_it(trial, workspace, command, left):
    t = trial(
        {"plan": ONE, "step:a": [write("x", "one\n"), write("y", "one\n"), sh(command), "Done."]}, COPIES
    )
    await t.run()
    put(workspace, {"y": "mine\n"})
    await t.session.submit(cmd.UndoChanges())
    assert sorted(files_in(workspace)) == left


async def test_a_cached_result_reaches_the_folder_only_if_its_check_passes(trial, workspace):
    cached = written(step("a", cache=True, check="! test -e veto"))

    async def run(*turns):
        (workspace / "x").unlink(missing_ok=True)
        t = trial({"step:a": list(turns)}, COPIES, stored=True)
        await t.run(plan=cached)
        return t

    await run(write("x", "one"), "Done.")
    t = await run()
    assert t.step("a").cached and t.step("a").landed.paths == ("x",) and files_in(workspace) == {"x": "one"}
    put(workspace, {"veto": ""})
    t = await run(GIVE_UP)
    assert t.of(ev.CacheMissed)[0].reason == "its earlier result no longer passes its check"
    assert files_in(workspace) == {"veto": ""} and not t.session.run.held


async def test_a_step_that_went_on_from_held_changes_is_not_cached(trial, workspace):
    t = trial({"step:a": [write("x", "one"), GIVE_UP, write("y", ""), "Done."]}, COPIES, stored=True)
    await t.run(plan=written(step("a", cache=True, retries=1)))
    assert files_in(workspace) == {"x": "one", "y": ""} and t.warnings == ["NOT_CACHED"]


@pytest.mark.parametrize("grows_by", ["adding", "fanning out"])
async def test_held_changes_outlast_a_retry_that_takes_their_step_out_of_the_graph(
    trial, workspace, grows_by
):
    turns = iter([write("half", "work\n"), GIVE_UP, "Done."])
    if grows_by == "adding":
        script = {"plan": ONE, "step:a": [tool("add_steps", steps=[step("b")]), "Added.", "None."]}
    else:
        script = {"plan": plan(step("a"), step("b", "a", for_each="a")), "step:a": ['["x"]', '["y"]']}
    t = trial(script | {"step:*": lambda _: next(turns)}, COPIES, stored=True, profile="full")
    await t.run()
    await t.resume(retry=cmd.RetryStep("a"))
    (held,) = t.session.run.held
    assert b"+work" in diff_of(t.session.run, held.step, t.session.sources.folders).patch
    await t.session.submit(cmd.LandChanges(held.step))
    assert files_in(workspace) == {"half": "work\n"} and not t.session.run.held
    await t.session.submit(cmd.UndoChanges(step=held.step))
    assert files_in(workspace) == {}
