"""What a run leaves in a pipe, and on the disk when it is killed."""

import signal

PLAN = '[[steps]]\nid = "a"\nrun = "echo 1"\n[[steps]]\nid = "b"\ndependencies = ["a"]\nrun = \'{}\'\n'


def test_control_sequences_reach_no_pipe_and_json_keeps_them(dagtui):
    plan = dagtui.write("plan.toml", PLAN.format(r'printf "a\033]0;title\007b\302\23331mc"'))
    assert dagtui("run", "--plan", plan).stdout == "abc\n"
    for format in ("markdown", "json", "mermaid"):
        assert not {"\x1b", "\x9b", "\x07"} & set(dagtui("export", "last", "--format", format).stdout)


def test_the_next_start_clears_only_the_folders_of_a_killed_run(dagtui, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    env = {"TMPDIR": str(temporary)}
    (other := temporary / "dagtui-notes.tmp").mkdir()
    waits = dagtui.write("waits.toml", PLAN.format('echo "$DAGTUI_RESULTS"; sleep 100'))
    quick = dagtui.write("quick.toml", PLAN.format("true"))
    live = dagtui.start("run", "--plan", waits, "--json", env=env)
    live.until(type="tool_output", step="b")
    [folder] = set(temporary.iterdir()) - {other}
    dagtui("run", "--plan", quick, env=env)
    assert folder.exists()
    live.finish(signal.SIGKILL)
    assert folder.exists()
    dagtui("run", "--plan", quick, env=env)
    assert list(temporary.iterdir()) == [other]
