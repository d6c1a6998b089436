import json
import os
import shutil
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import pytest

from dagtui.history.store import History
from dagtui.settings.folders import Folders
from tests.support.installed import COMMAND
from tests.support.stored import SPOILS, files_in, record, started, store

PLAN = """
[[steps]]
id = "count"
title = "재고 <세기> & \\"more\\""
run = "echo 장바구니에 100%"

[[steps]]
id = "report"
run = "cat $DAGTUI_RESULTS/count*"
dependencies = ["count"]
"""
ANSWER = "장바구니에 100%\n"


@pytest.fixture
def stored(dagtui):
    with closing(History(Folders.at(dagtui.home))) as history:
        store(
            history,
            "aa11",
            "데이터베이스를 정리해줘",
            time=1,
            conversation="c",
            workspace=str(dagtui.workspace),
        )
        store(history, "aa22", 'Say "100%"\n\x1b[2Jtwice', time=2, conversation="c")
        record(history, "bb33", started("bb33", "Cut off at 1000"), time=3)
    return dagtui.home / "history.db"


def listed(dagtui, *query):
    return [run["run"] for run in json.loads(dagtui("history", *query, "--json").stdout)]


def test_runs_are_listed_searched_and_deleted(dagtui, stored):
    lines = dagtui("history").stdout.splitlines()
    assert [(line.split()[0], line.split(maxsplit=3)[3]) for line in lines] == [
        ("bb33", "interrupted   Cut off at 1000"),
        ("aa22", 'achieved      Say "100%" twice'),
        ("aa11", "achieved      데이터베이스를 정리해줘"),
    ]
    assert json.loads(dagtui("history", "베이스", "정리", "--json").stdout) == [
        {
            "run": "aa11",
            "conversation": "c",
            "goal": "데이터베이스를 정리해줘",
            "status": "achieved",
            "time": 2,
        }
    ]
    assert listed(dagtui, '0%"') == ["aa22"]

    unclear = dagtui("history", "--delete", "aa")
    assert (unclear.status, "aa11, aa22" in unclear.stderr) == (2, True)
    assert "with its 2 runs" in dagtui("history", "--delete", "last").stderr
    assert listed(dagtui) == ["bb33"]
    assert not any("정리".encode() in data for data in files_in(dagtui.home).values())


def test_an_empty_history_is_an_empty_list_and_has_no_last_run(dagtui):
    assert listed(dagtui) == []
    done = dagtui("export", "last")
    assert (done.status, done.stdout) == (2, "")
    assert "No run has been stored" in done.stderr


def test_a_run_is_exported_in_every_format_and_its_plan_runs_again(dagtui):
    ran = dagtui("run", "--plan", dagtui.write("plan.toml", PLAN), "--json")
    run = ran.events[0]["run"]
    assert (dagtui.home / "history.db").stat().st_mode & 0o777 == 0o600
    assert json.loads(dagtui("export", run, "--format", "json").stdout) == ran.events
    assert f"## Answer\n\n{ANSWER}" in dagtui("export", run[:4]).stdout
    assert "s1 --> s2" in dagtui("export", "last", "--format", "mermaid").stdout
    picture = ElementTree.fromstring(dagtui("export", "last", "--format", "svg").stdout)
    assert '재고 <세기> & "more"' in picture.itertext()
    frozen = dagtui.write("frozen.toml", dagtui("export", "last", "--format", "plan").stdout)
    again = dagtui("run", "--plan", frozen, "--json")
    assert (again.status, again.of("plan")[0]["steps"]) == (0, ran.of("plan")[0]["steps"])


@pytest.mark.parametrize("kind", ["not a database", "newer"])
def test_a_run_goes_on_beside_a_history_that_it_must_not_touch(dagtui, stored, kind):
    spoil, words = SPOILS[kind]
    spoil(stored)
    before = stored.read_bytes()
    ran = dagtui("run", "--plan", dagtui.write("plan.toml", PLAN), "--json")
    [warning] = ran.of("warning", code="NOT_SAVED")
    assert (ran.status, ran.events[-1]["type"]) == (0, "run_finished")
    assert words in warning["message"]
    assert "not being saved" in ran.stderr
    for command in (["history"], ["resume", "bb33"]):
        refused = dagtui(*command)
        assert (refused.status, refused.stdout, words in refused.stderr) == (1, "", True)
    assert stored.read_bytes() == before


def test_a_run_goes_on_with_a_read_only_folder(dagtui, stored):
    # No permission stops root, until it gives up that power.
    plainly = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"]
    if plainly and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv for this")

    def run(*arguments):
        options = {"cwd": dagtui.workspace, "env": dagtui.environment(), "encoding": "utf-8"}
        return subprocess.run([*plainly, COMMAND, *arguments], capture_output=True, check=True, **options)

    before = files_in(dagtui.home)
    dagtui.home.chmod(0o500)
    ran = run("run", "--plan", dagtui.write("plan.toml", PLAN))
    assert ran.stdout.strip() == ANSWER.strip()
    assert "not being saved" in ran.stderr
    assert "read-only" in ran.stderr
    assert len(run("history").stdout.splitlines()) == 3
    assert files_in(dagtui.home) == before
    dagtui.home.chmod(0o700)
