"""Commands here are only judged, never run."""

import pytest

from dagtui.settings.folders import Folders
from dagtui.settings.schema import Permissions
from dagtui.tools.permissions.guards import is_private
from dagtui.tools.permissions.paths import PathResolver
from dagtui.tools.permissions.policy import Access, Permission, Policy, Verdict
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.workspace.real_folder import RealFolder

YES, ASK, NO = Verdict


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "work").mkdir()
    (tmp_path / "work/.env").touch()
    (tmp_path / "work/out").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "work/harmless").symlink_to(".env")
    workspace = RealFolder(
        root=tmp_path / "work", round=1, step="a", backups=None, environment={}, emit=print, recorder=None
    )
    return PathResolver(workspace, Folders.at(tmp_path / "work/home"))


def judge(paths, command, mode="ask", allow=(), deny=()):
    verdicts = {
        Policy(Permissions(mode), allow, deny).judge(permission)
        for permission in command_permissions(command, paths)
    }
    return max(verdicts, key=list(Verdict).index)


@pytest.mark.parametrize(
    ("mode", "row"),
    [("read-only", [YES, NO, NO]), ("ask", [YES, ASK, ASK]), ("edit", [YES, YES, ASK]), ("auto", [YES] * 3)],
)
def test_the_table_of_modes(mode, row):
    permissions = [Permission("tool", access, "tool") for access in Access]
    assert [Policy(Permissions(mode)).judge(permission) for permission in permissions] == row
    allowed = [YES if verdict is ASK else verdict for verdict in row]
    assert [Policy(Permissions(mode), ("tool",)).judge(permission) for permission in permissions] == allowed
    assert {
        Policy(Permissions(mode), ("tool",), ("to*",)).judge(permission) for permission in permissions
    } == {NO}


@pytest.mark.parametrize(
    ("path", "naming"),
    [
        ("../f", "../f"),
        ("out/f.py", "~/elsewhere/*"),
        ("~/f", "~/f"),
        (".env", ".env*"),
        ("harmless", ".env"),
        ("src/.ENV.local", "**/.ENV.*"),
        ("src/tls.pem", "*.pem"),
        (".git/hooks/pre-commit", ".git/hooks/*"),
        ("src/../.GIT/config", ".GIT/"),
        (".dagtui.toml", ".dagtui.toml"),
        (".mcp.json", "./.mcp.json"),
        ("home/config.toml", "home/config.toml"),
    ],
)
def test_guarded_paths_ask_in_every_mode_until_a_rule_names_them(paths, path, naming):
    permission = paths.find(path, "write_file", Access.WRITE).permission
    wide = (
        "write_file",
        *(f"write_file:{glob}" for glob in ("*", "**/*", "src/*", "*.py", "out/*", "*.toml")),
    )
    assert Policy(Permissions.AUTO, wide).judge(permission) is ASK
    assert Policy(Permissions.ASK, (f"write_file:{naming}",)).judge(permission) is YES
    assert Policy(Permissions.ASK, (permission.rule,)).judge(permission) is YES


@pytest.mark.parametrize("path", [".git/HEAD", ".mcp.json", ".env.example", "id_rsa.pub", "../work/env.py"])
def test_these_may_be_read(paths, path):
    assert not paths.find(path, "read_file", Access.READ).permission.guards


@pytest.mark.parametrize("rule", ["write_file:lock/*", "read_file:lock/", "edit_file:**/a.txt"])
@pytest.mark.parametrize("path", ["lock/a.txt", "./x/../LOCK/a.txt", "~/work/lock/a.txt"])
def test_a_denied_path_is_denied_however_it_is_spelled(paths, rule, path):
    assert (
        Policy(Permissions.AUTO, deny=(rule,)).judge(paths.find(path, "edit_file", Access.WRITE).permission)
        is NO
    )


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("pytest", YES),
        ("pytest  -k 'a; b' 2>&1 | tail -5", YES),
        ("pytest \\\n  -q >/dev/null  # quietly", YES),
        ("pytest $(tail -1 list) <input", YES),
        ("pytest <<'END'\n$(text) `text`\nEND", YES),
        ('pytest -k "\\`x\\`"', YES),
        ("pytest-other", ASK),
        ("pytest; other", ASK),
        ("pytest\nother", ASK),
        ("pytest & other", ASK),
        ("pytest || (other)", ASK),
        ('pytest "$(other)"', ASK),
        ("pytest `other`", ASK),
        ("pytest <(other)", ASK),
        ("pytest ${x:-`other`}", ASK),
        ("pytest `tail \\`other\\``", ASK),
        ("pytest <<END\n`other`\nEND", ASK),
        ("pytest <<END\n  $(other)\nEND", ASK),
        ("pytest\n\\other", ASK),
        ("pytest 'a\nb'\n\\other", ASK),
        ("PATH=. pytest", ASK),
        ("export PATH=.; pytest", ASK),
        ("pytest > report", ASK),
        ("pytest 'unclosed", ASK),
        ("tail .env", ASK),
        ("tail <../f", ASK),
    ],
)
def test_a_compound_command_passes_only_if_each_part_does(paths, command, verdict):
    assert judge(paths, command, allow=("run_command:pytest *", "run_command:tail *")) is verdict


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("echo >f", YES),
        ("for f in *; do echo >$f.out; done", YES),
        ("echo >>../f", ASK),
        ("echo &>.git/config", ASK),
        ('echo >"$HOME/f"', ASK),
        ("cd .git && echo >config", ASK),
        ("sh -c 'echo >out/f'", ASK),
        ("cat <<END >.env\nx\nEND", ASK),
        ("echo >|a.lock", NO),
    ],
)
def test_a_redirection_is_a_write(paths, command, verdict):
    assert judge(paths, command, "auto", deny=("write_file:*.lock",)) is verdict


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "true && git  'push' origin",
        "echo $(git push)",
        "echo ${x:-`git push`}",
        "/usr/bin/git push",
        "\\git pu''sh",
        "gi\\\nt push",
        "A=1 git push",
        "true; git >/dev/null push",
        "env -u B A=1 git push",
        "sudo -u me nohup git push",
        "timeout 5 bash -lc 'cd x; git push'",
        "sh -c \"sh -c 'git push'\"",
        "eval git push",
        "echo x | xargs git push",
        "bash <<END\ngit push\nEND",
        "bash <<< 'git push'",
        "f() { git push; }; f",
        "if true; then time git push; fi",
    ],
)
def test_deny_rules_hold_under_auto(paths, command):
    assert judge(paths, command, "auto", ("run_command",), ("run_command:git push *",)) is NO


def test_deny_rules_spare_mentions_and_ask_about_what_cannot_be_told(paths):
    deny = ("run_command:git push *",)
    assert judge(paths, "echo git push; git commit -m 'git push'", "auto", deny=deny) is YES
    for command in ("$GIT push", "cat script | sh"):
        assert judge(paths, command, "auto") is YES
        assert judge(paths, command, "auto", ("run_command",), deny) is ASK


@pytest.mark.parametrize(
    ("command", "rules", "not_covered"),
    [
        ("pytest -q tests", ["pytest *"], "pytest; other"),
        ("python -m pytest -x | tail", ["python -m pytest *", "tail *"], "python -m pip install x"),
        ("git status -s", ["git status *"], "git push"),
        ("python build.py", ["python build.py"], "python other.py"),
        ("rm *.tmp", ["rm [*].tmp"], "rm a src b.tmp"),
        ("rm -r build/", ["rm -r build/"], "rm -r build/ src"),
        ("$CC a; ls", ["$CC a; ls"], "$CC b; ls"),
    ],
)
def test_offered_rules_are_no_wider_than_expected(paths, command, rules, not_covered):
    offered = tuple(dict.fromkeys(permission.rule for permission in command_permissions(command, paths)))
    assert offered == tuple(f"run_command:{rule}" for rule in rules)
    assert judge(paths, command, allow=offered) is YES
    assert judge(paths, not_covered, allow=offered) is ASK


def test_private_addresses():
    private = "localhost a.localhost 127.0.0.2 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1"
    private += " ::1 :: fd00::1 fe80::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 224.0.0.1"
    assert [host for host in private.split() if not is_private(host)] == []
    assert not any(map(is_private, ["example.org", "172.32.0.1", "2606:4700::1", "::ffff:172.32.0.1"]))
