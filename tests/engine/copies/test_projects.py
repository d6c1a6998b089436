"""What a private copy looks like from inside, in the kinds of project that people have."""

import shutil
import sys
import venv

import pytest

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.workspace.copies import coverage as copied
from dagtui.workspace.sandbox import view
from dagtui.workspace.snapshots import coverage
from tests.support.copies import AUTO, COPIES, edit, files_in, meanwhile, outputs, put, sh, write
from tests.support.project import git, whole_tree
from tests.support.sandbox import need
from tests.support.scripted import plan, step, tool

BOTH_MODES = pytest.mark.parametrize("mode", ["auto", "sandbox"])


def commit(folder):
    for arguments in (["init", "-q", "--template="], ["add", "."], ["commit", "-qm", "Begin"]):
        git(folder, *arguments)


async def alone(trial, *turns, **settings):
    t = trial({"plan": plan(step("a")), "step:a": [*turns, "Done."]}, COPIES | settings, stored=True)
    await t.run()
    return t


@BOTH_MODES
async def test_an_editable_install_runs_the_copys_code(trial, workspace, mode):
    put(workspace, {"src/shop/__init__.py": "PRICE = 1\n", ".gitignore": ".venv\n"})
    venv.create(workspace / ".venv", symlinks=True)
    packages = workspace / f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    put(packages, {"shop.pth": f"{workspace}/src\n"})
    show = sh("env -u PYTHONDONTWRITEBYTECODE .venv/bin/python -c 'import shop; print(shop.PRICE)'")
    turns = show, edit("src/shop/__init__.py", "1", "2"), show, sh("touch .venv/new")
    t = await alone(trial, *turns, **{"tools.permissions": mode})
    before, _, after, refused = outputs(t, "a")
    assert (before, after) == ("1", "2") and "a step that runs alone" in refused
    assert t.of(ev.StepLanded)[0].paths == ("src/shop/__init__.py",) and not t.warnings
    assert not list(workspace.glob("src/**/__pycache__"))


@BOTH_MODES
async def test_node_modules_are_shared_and_their_links_lead_into_the_copy(trial, workspace, mode):
    need(shutil.which("node"), "node")
    put(workspace, {"node_modules/dep/index.js": "exports.n = 1", "packages/own/index.js": "exports.n = 1"})
    (workspace / "node_modules/own").symlink_to("../packages/own")
    turns = (
        edit("packages/own/index.js", "1", "20"),
        sh("""node -p 'require("dep").n + require("own").n'"""),
        tool("read_file", path="node_modules/own/index.js"),
        edit("node_modules/dep/index.js", "1", "2"),
    )
    t = await alone(trial, *turns, **{"tools.permissions": mode})
    assert outputs(t, "a")[1:3] == ["21", "exports.n = 20"] and "runs alone" in outputs(t, "a")[3]


@BOTH_MODES
@pytest.mark.parametrize("below", [False, True])
async def test_git_shows_the_copys_changes_and_cannot_commit(trial, workspace, mode, below):
    put(workspace, {"x.txt": "one\n"})
    commit(top := workspace.parent if below else workspace)
    put(workspace, {"untracked.txt": ""})
    before = whole_tree(top / ".git")
    turns = sh("echo two > x.txt; git status -s ."), sh("git -c user.name=a -c user.email=a@b commit -am No")
    t = await alone(trial, *turns, **{"tools.permissions": mode})
    assert outputs(t, "a")[0] == " M x.txt\n?? untracked.txt" and "runs alone" in outputs(t, "a")[1]
    assert whole_tree(top / ".git") == before and files_in(workspace)["x.txt"] == "two\n"


async def test_a_confined_command_cannot_read_a_secret_in_the_copy(trial, workspace):
    put(workspace, {"config/.env": "hidden", ".dagtui.toml": ""})
    t = await alone(
        trial, sh("cat config/.env; echo x > .dagtui.toml; mv config c"), **{"tools.permissions": "sandbox"}
    )
    assert "hidden" not in outputs(t, "a")[0] and not t.of(ev.StepLanded)


async def test_ignored_files(trial, workspace, monkeypatch):
    monkeypatch.setattr(copied, "MOST_IGNORED_ENTRIES", 2)
    before = {
        ".gitignore": "*.log\n/build\ndata\nbig\n",
        "old.log": "old\n",
        "build/theirs": "",
        "data/a": "a\n",
    }
    put(workspace, before := before | {f"big/{number}": "b\n" for number in range(3)} | {"models/m": "m\n"})
    turns = (
        sh("cat old.log data/a big/0 models/m; ls build; touch big/new models/new"),
        sh(
            "mkdir -p build src/build; touch build/ours src/build/kept data/b; "
            "echo x | tee old.log new.log both.log"
        ),
        edit("data/a", "a", "b"),
        meanwhile(workspace, {"both.log": "mine\n"}),
    )
    t = await alone(trial, *turns, **{"run.shared": ["models/"]})
    seen, made, refused = outputs(t, "a")
    assert seen.startswith("old\na\nb\nm\nls: cannot access") and seen.count("Read-only file system") == 2
    assert "will not land: old.log" in made and "cannot be changed" in refused
    assert files_in(workspace) == before | {
        "both.log": "mine\n",
        "new.log": "x\n",
        "data/b": "",
        "src/build/kept": "",
    }
    assert "both.log, old.log is dropped" in t.of(ev.Warned)[0].message


async def test_what_no_snapshot_holds_is_delivered_or_named(trial, workspace, monkeypatch):
    monkeypatch.setattr(coverage, "LARGEST_FILE", 100)
    t = await alone(trial, sh("mkdir -p d/.git; seq 100 > d/large"))
    assert (
        files_in(workspace)["d/large"].endswith("100\n") and "d/.git is dropped" in t.of(ev.Warned)[0].message
    )
    assert t.warnings == ["NOT_LANDED", "LARGE_FILE_LANDED"]
    assert t.of(ev.Warned)[1].message.startswith("Step a also made d/large.")
    assert "What commands put in d/.git stays in your private copy" in outputs(t, "a")[0]
    put(workspace, {"grows": ""})
    t = await alone(trial, sh("seq 100 > grows; touch other"))
    assert "grows is now over 20 MB" in t.step("a").error and not (workspace / "other").exists()


async def test_a_pooled_copy_is_brought_up_to_date_and_keeps_nothing_of_a_failed_step(
    trial, workspace, tmp_path
):
    put(workspace, {".gitignore": "build\n", "same": "", "edited": "one", "d/gone": "", "becomes/file": ""})
    mess = "mkdir -p build ro/in; touch build/x junk; mkfifo pipe; chmod 500 ro; echo two > edited"
    first = await alone(trial, sh(f"{mess}; stat -c %i same"), tool("fail_step", reason="No."))
    shutil.rmtree(workspace / "d"), shutil.rmtree(workspace / "becomes")
    (workspace / "becomes").symlink_to("same")
    second = await alone(trial, sh("stat -c %i same"))
    (copy,) = tmp_path.glob("home/snapshots/*.copies/*/files")
    assert whole_tree(copy) == whole_tree(workspace) and outputs(first, "a")[0].split()[:1] == outputs(
        second, "a"
    )
    second.session.history.delete(first.session.conversation)
    assert not copy.exists()


async def test_the_disk_holds_no_more_copies_than_there_are_slots(trial, workspace, tmp_path):
    def agent(request):
        return "Done." if request.messages[-1].role == "tool" else write(request.call[-1], "")

    t = trial({"plan": plan(*map(step, "abcdef")), "step:*": agent}, AUTO | {"run.max_concurrency": 2})
    await t.run()
    assert sorted(files_in(workspace)) == list("abcdef")
    assert 1 <= len(list(tmp_path.glob("home/snapshots/*.copies/*/files"))) <= 2


async def test_with_no_bubblewrap_auto_shares_and_copies_are_at_another_path(trial, workspace, monkeypatch):
    monkeypatch.setattr(view, "find_program", lambda *_: None)
    put(workspace, {"node_modules/dep": "dep\n", "x": ""})
    commit(workspace)
    put(workspace, {".venv/lib": "lib\n"})
    t = trial({"plan": plan(step("a"), step("b"))}, AUTO, profile="full")
    await t.run()
    assert not any(event.isolated for event in t.of(ev.StepStarted)) and "private copy" not in t.prompt(
        "plan"
    )
    t = await alone(trial, sh("cat .venv/lib > new; pwd; git status"))
    assert ".copies/0/files\nfatal: not a git repository" in outputs(t, "a")[0]
    assert t.of(ev.StepLanded)[0].paths == ("new",) and files_in(workspace)["new"] == "lib\n"
    await t.session.submit(cmd.UndoChanges())
    assert not (workspace / "new").exists()


async def test_a_folder_that_is_too_large_is_shared_unless_a_copy_is_required(trial, workspace, monkeypatch):
    monkeypatch.setattr(coverage, "MOST_FILES", 1)
    put(workspace, {"1": "", "2": ""})
    t = await alone(trial, write("x", ""))
    assert "No private copy" in outputs(t, "a")[0] and not (workspace / "x").exists()
    t = trial({"plan": plan(step("a"), step("b")), "step:a": [write("x", ""), "Done."]}, AUTO)
    await t.run()
    assert t.warnings == ["COPIES_UNAVAILABLE"] and (workspace / "x").exists()


async def test_the_agent_is_told_what_cannot_leave_a_build_folder(trial, workspace):
    put(workspace, before := {".gitignore": "out\n", "out/old.csv": "mine\n"})
    t = await alone(
        trial, sh("mkdir out; touch out/made.csv"), write("out/old.csv", ""), write("out/new", "")
    )
    built, refused, _ = outputs(t, "a")
    assert "What commands put in out stays in your private copy" in built and "cannot be changed" in refused
    assert files_in(workspace) == before | {"out/new": ""}


async def test_a_shared_file_that_moves_with_its_folder_leaves_no_empty_twin(trial, workspace, monkeypatch):
    monkeypatch.setattr(coverage, "LARGEST_FILE", 100)
    put(workspace, {"d/large": "x" * 101, "d/small": "s"})
    t = await alone(trial, sh("mv d e"), sh("true"))
    assert files_in(workspace) == {"d/large": "x" * 101, "e/small": "s"}
    assert (
        "will not land: d/large" in outputs(t, "a")[0] and "d/large is dropped" in t.of(ev.Warned)[0].message
    )


async def test_a_check_does_not_pass_on_an_edit_that_cannot_land(trial, workspace):
    put(workspace, {".gitignore": "local.cfg\n", "local.cfg": "off\n"})
    script = {
        "plan": plan(step("a", check="grep on local.cfg")),
        "step:a": [sh("echo on > local.cfg"), "Done."],
    }
    t = trial(script, COPIES | {"run.max_rounds": 1})
    assert (await t.run()).status == "not_achieved" and t.statuses == {"a": "failed"}
    assert "What step a did to local.cfg is dropped" in t.prompt("analysis")


async def test_the_user_and_the_analysis_are_told_once_of_a_build_that_stays_in_a_copy(trial, workspace):
    put(workspace, {".gitignore": "dist\n"})
    build = [sh("mkdir -p dist/js; touch dist/js/app"), "Done."]
    t = trial({"plan": plan(step("a"), step("b", "a")), "step:a": build, "step:b": list(build)}, COPIES)
    await t.run()
    (warning,) = t.of(ev.Warned)
    assert "in dist stayed in a private copy" in warning.message and warning.message in t.prompt("analysis")
    assert not (await alone(trial, sh("test -e dist/js/app"))).warnings
    assert (await alone(trial, sh("echo again > dist/js/app"))).warnings == ["NOT_LANDED"]


@pytest.mark.parametrize(
    "move",
    [
        "mkdir out; mv docs out/",
        "mkdir .cache; cp docs/notes .cache; rm -r docs",
        "mv docs/notes old.log",
        "mkdir node_modules; mv docs node_modules",
    ],
)
async def test_a_file_is_not_lost_by_a_move_to_where_nothing_lands(trial, workspace, move):
    ignored = "out\n.cache\n*.log\nnode_modules\n"
    put(workspace, before := {".gitignore": ignored, "docs/notes": "mine\n", "old.log": ""})
    t = await alone(trial, sh(move))
    assert "docs/notes would be lost" in t.prompt("step:a") and files_in(workspace) == before
    assert not t.session.run.held  # A retry or `dagtui land` would carry out the deletion.


async def test_a_file_whose_contents_the_folder_keeps_can_be_deleted(trial, workspace):
    put(workspace, {".gitignore": "out\n", "moved": "one\n", "built": "two\n", "out/built": "two\n"})
    await alone(trial, sh("mkdir out; cp moved built out; mv moved there; rm built"))
    assert sorted(files_in(workspace)) == [".gitignore", "out/built", "there"]


async def test_a_new_large_file_outlasts_the_deletion_of_its_folder_by_another(trial, workspace, monkeypatch):
    monkeypatch.setattr(coverage, "LARGEST_FILE", 100)
    put(workspace, {"d/old": ""})
    turns = [sh("seq 100 > d/large"), lambda _: shutil.rmtree(workspace / "d") or "Done."]
    await trial({"plan": plan(step("a", check="true")), "step:a": turns}, COPIES).run()
    assert list(files_in(workspace)) == ["d/large"]


async def test_the_users_files_in_a_build_folder_can_still_be_read(trial, workspace):
    put(workspace, before := {".gitignore": "out\n", "out/results": "mine\n", "out/both": "mine\n"})
    turns = [tool("read_file", path="out/results"), sh("echo own > both", directory="out")]
    turns += [tool("read_file", path=f"out/{name}") for name in ("results", "both")]
    turns += [write("out/results", ""), write("out/deep/new", ""), "Done."]
    await (t := trial({"plan": plan(step("a")), "step:a": turns}, COPIES, profile="full")).run()
    _, told, theirs, own, refused, _ = outputs(t, "a")
    assert "commands do not see what the user has in out" in told and "changed since" not in told
    assert (theirs, own) == ("1\tmine\n", "1\town\n") and "cannot be changed" in refused
    assert files_in(workspace) == before | {"out/deep/new": ""}


async def test_a_link_that_only_the_real_build_folder_has_is_not_followed(trial, workspace, tmp_path):
    put(tmp_path, {"elsewhere/file": "outside\n", "workspace/.gitignore": "out\n"})
    (workspace / "out").symlink_to(tmp_path / "elsewhere")
    t = await alone(trial, sh("mkdir out"), tool("read_file", path="out/file"))
    assert "does not exist" in outputs(t, "a")[1]
