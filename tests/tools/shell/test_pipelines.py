import subprocess

import pytest

from dagtui.tools.shell.pipelines import with_stage_reports


@pytest.mark.parametrize(
    ("command", "stage", "status"),
    [
        ("sh -c 'echo 1 failed; exit 2' | tail -3", "sh -c 'echo 1 failed; exit 2'", 2),
        ("cd . && A=1 false 2>&1 | tail && echo ok", "A=1 false 2>&1", 1),
        ("echo 한글 | no-such-program |& cat | cat", "no-such-program", 127),
        ("(cd .; false | cat)", "false", 1),
        ("{ true; exit 3; } | cat", "{ true; exit 3; }", 3),
        ("sh <<END | cat\nexit 4\nEND", "sh <<END", 4),
        ("sh <<END 2>&1 | cat\nexit 4\nEND", "sh <<END 2>&1", 4),
        ("set -e; for n in 1 2; do false | cat; done", "false", 1),
        ("time false | cat", "false", 1),
    ],
)
async def test_a_failed_stage_is_named_and_the_call_is_no_success(bench, command, stage, status):
    result = await bench.call("run_command", command=command)
    assert result.output.endswith(f"[In a pipeline, `{stage}` failed with exit code {status}.]")
    assert (result.failed, result.exit_code, result.output.count("In a pipeline")) == (True, status, 1)


async def test_the_shells_own_failure_keeps_its_exit_code(bench):
    result = await bench.call("run_command", command="(exit 5) | grep x")
    assert (result.output, result.exit_code) == (
        "[In a pipeline, `(exit 5)` failed with exit code 5.]\n[exit code 1]",
        1,
    )


@pytest.mark.parametrize(
    "command",
    [
        "yes | head -1 && echo went on",
        "while true; do echo y; done | head -1",
        "if false | cat; then echo tested; fi",
        "n=$(false | wc -l); echo $n",
        "cd sub && pwd 2>&1 | cat; pwd",
        "true || echo no 2>&1 | cat; echo end",
        "echo 'a | b' \"c | d\" e\\|f | cat # g | h",
        "cat <<END | tr a b\na | a\nEND",
        "case b in a|b) echo b | cat;; esac; echo $((1|2))",
        "set -- a b; echo $1 $# \\\n | cat |\n cat; echo $1",
        "mkdir -p sub && echo $_ | cat",
        "false; echo $? | cat",
        "true | true | true; echo ${PIPESTATUS[*]}",
        "f() { echo $1 | cat; }; f x | cat",
        "exec 9>lock; echo a | cat; cat lock",
        "[[ a =~ a|b ]] && ((1)) | echo yes",
        "! echo a | grep b; echo $?",
        "echo a | cat 'unclosed",
        "{ time { echo a; } | cat; } 2>/dev/null",
        "cd sub && cat <../lock | cat; pwd",
        "<lock cat | wc -c",
    ],
)
def test_a_watched_command_does_just_what_it_did(tmp_path, command):
    (tmp_path / "sub").mkdir()
    (tmp_path / "lock").touch()

    def run(script, *descriptors):
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, pass_fds=descriptors)
        return done.returncode, done.stdout, done.stderr

    with (tmp_path / "reports").open("w") as reports:
        descriptor = reports.fileno()
        assert run(with_stage_reports(command, descriptor)[0], descriptor) == run(command)
    assert {line.split()[1] for line in (tmp_path / "reports").read_text().splitlines()} <= {"141"}


async def test_a_stage_that_is_cut_off_by_its_reader_has_not_failed(bench):
    result = await bench.call("run_command", command="yes | head -1")
    assert (result.output, result.failed, result.exit_code) == ("y", False, 0)
