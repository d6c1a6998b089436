"""Commands that expect a person and a terminal, and have neither."""

import pytest

from dagtui.settings.secrets import remember_keys
from dagtui.tools.shell.screen import Screen
from dagtui.workspace.sandbox.environment import confined_environment


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (b"start\n 10%\r 50%\r100%\ndone\n", b"start\n100%\ndone\n"),
        (b"\rloading\r\x1b[Kok\r\n", b"ok\n"),
        (b"abcdef\rxy\n", b"xycdef\n"),
        (b"wait |\x08/\x08-\x08done", b"wait done"),
        (b"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\nend", b"a 2\nb 2\nend"),
        (b"\x1b[32m1\x1b[0m\x1b[1G\x1b[32m2\x1b[0m\n", b"2\n"),
        ("가 1\r나 2".encode(), "나 2".encode()),
        *[(same, same) for same in (b"a,b\r\n1,2\r\n", b"\x1b[1mbold\xff\n" * 300, b"x" * 10_100 + b"\n")],
    ],
)
def test_output_is_what_a_terminal_would_show_however_it_arrives(printed, shown):
    for size in (1, 7, len(printed)):
        screen = Screen()
        pieces = [screen.feed(printed[at : at + size]) for at in range(0, len(printed), size)]
        assert b"".join(pieces) + screen.feed(b"", last=True) == shown


async def test_a_long_progress_bar_does_not_push_out_the_real_output(bench):
    bar = r"printf '\r%5d of 9000' $(seq 9000); echo"
    said = await bench.says("run_command", command=f"{bar}; echo warning; {bar}")
    assert said == " 9000 of 9000\nwarning\n 9000 of 9000"


async def test_a_time_in_milliseconds_is_refused_with_the_unit(full):
    assert "in seconds" in await full.refuses("run_command", command="touch ran", timeout=120_000)
    assert "in seconds" in await full.refuses("command_output", id=1, wait="5000")
    assert not (full.workspace / "ran").exists()


async def test_git_waits_for_no_editor(bench, monkeypatch):
    for name in ("EDITOR", "VISUAL", "GIT_EDITOR"):
        monkeypatch.setenv(name, "sleep 600;")
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty"
    script = f"git init -q . && {commit} -m first && {commit} --amend && git log --format=%s"
    said = await bench.says("run_command", command=script, timeout=20)
    assert "Nobody is here" in said and said.endswith("\nfirst")


@pytest.mark.parametrize(
    ("pass_env", "kept"),
    [
        ((), ["SHOP_API_KEY"]),
        (("OPENAI_API_KEY",), ["OPENAI_API_KEY", "SHOP_API_KEY"]),
        (("G*",), ["GROQ_API_KEY", "SHOP_API_KEY"]),
    ],
)
async def test_only_providers_keys_are_kept_from_commands(make, monkeypatch, pass_env, kept):
    for name in ("SHOP_API_KEY", "OPENAI_API_KEY", "GROQ_API_KEY"):
        monkeypatch.setenv(name, f"secret-of-{name.lower()}")
    bench = make(pass_env=pass_env)
    remember_keys(bench.settings)
    said = await bench.says("run_command", command="env | grep _API_KEY= | sort")
    assert said.split("\n") == [f"{name}=[key hidden]" for name in kept]


def test_pass_env_lets_a_secret_into_the_sandbox(tmp_path):
    given = {"SHOP_API_KEY": "a", "NPM_TOKEN": "b"}
    assert given.keys() & confined_environment(given, tmp_path, tmp_path, ("SHOP_*",)) == {"SHOP_API_KEY"}
