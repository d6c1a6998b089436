"""Each row of the table of what a confined command may do."""

import os
import select
import shlex
import socket
from contextlib import ExitStack

from dagtui.events import ApprovalAsked, Warned
from tests.support.workbench import tree

CALL_UNIX = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift =~ s/^@/\\0/r) or die' "


def was_called(server):
    return bool(select.select([server], [], [], 0)[0])


async def test_it_writes_the_workspace_its_temporary_folder_a_cache_and_the_writable_paths(machine):
    machine.put({"../extra/old": "", "../user/.cache/ms-playwright/browser": "installed"})
    bench = machine.bench(writable=(str(machine.root / "extra"),))
    mark = machine.root.name + "-mark"
    await machine.says(f"echo 1 >made; echo 2 >/tmp/{mark}; echo 3 >$XDG_CACHE_HOME/x; echo 4 >../extra/new")
    assert (machine.workspace / "made").read_text() + (machine.root / "extra/new").read_text() == "1\n4\n"
    assert await machine.says(f"cat $TMPDIR/{mark} $XDG_CACHE_HOME/ms-playwright/browser") == "2\ninstalled"
    assert (
        await machine.says(f"cat $XDG_CACHE_HOME/x; ls /tmp/{mark} &>/dev/null || echo own", "b") == "3\nown"
    )
    assert not os.path.lexists(f"/tmp/{mark}")
    assert not bench.heard(ApprovalAsked) and not bench.heard(Warned)


async def test_it_writes_nowhere_else(machine):
    machine.put({"../outside/file": "kept", "../user/.bashrc": "kept"})
    (machine.workspace / "link").symlink_to(machine.outside)
    await machine.says("true")
    before = tree(machine.outside), tree(machine.home)
    attempts = [
        *(
            f"echo x >{path}"
            for path in ("../outside/new", "link/file", "~/.bashrc", machine.outside / "file")
        ),
        "ln -s ../outside/file new-link && echo x >new-link",
        "ln ../outside/file hard-link && echo x >hard-link",
        "mkdir -p a/b && echo x >a/b/../../../outside/file",
        "echo x >/proc/1/root$PWD/../outside/file",
        "setsid -w sh -c 'sh -c \"echo x >../outside/file\"'",
        "rm ../outside/file",
        "chmod 777 ../outside/file",
        "mv ../workspace ../moved",
        "test -w /proc/sys/kernel/hostname",
        "touch inside",
    ]
    assert await machine.succeeding(attempts) == ["touch inside"]
    assert (tree(machine.outside), tree(machine.home)) == before


async def test_it_cannot_write_git_settings_skills_or_denied_paths(machine):
    guarded = [".dagtui.toml", ".mcp.json", ".agents/skills/a/SKILL.md", ".claude/skills/b/SKILL.md"]
    guarded += [
        "deep/er/uv.lock",
        "node_modules/a/yarn.lock",
        "frozen/a",
        "nested/.git/config",
        "shared/SKILL.md",
    ]
    guarded += ["bare/config", "bare/worktrees/w/commondir", "w/.git"]
    machine.put(dict.fromkeys(guarded, "kept") | {"deep/free": ""})
    machine.put({"w/.git": "gitdir: ../bare/worktrees/w\n", "bare/worktrees/w/commondir": "../..\n"})
    (machine.workspace / ".claude/skills/linked").symlink_to("../../shared")
    machine.commit("deep/free")
    machine.bench(deny=("write_file:*.lock", "edit_file:frozen/"))
    guarded.append(".git/config")
    before = [(machine.workspace / name).read_bytes() for name in guarded]
    attempts = [
        *(f"{verb} {name}" for name in guarded for verb in ("echo x | tee", "rm -f")),
        *(f"mv {name} moved" for name in (".git", ".agents", "deep", "deep/er", "nested", "frozen")),
        *(f"touch {name}" for name in (".git/commondir", ".git/hooks/pre-commit", "frozen/new")),
        "ln -s .git to-git && touch to-git/new",
        "ln .mcp.json hard-link",
    ]
    allowed = ['perl -e \'rename "deep/free", "free" or die\'', "cat .mcp.json frozen/a", "touch deep/er/new"]
    assert await machine.succeeding([*attempts, *allowed]) == allowed
    assert [(machine.workspace / name).read_bytes() for name in guarded] == before


async def test_it_reads_all_but_secrets_denied_paths_and_dagtuis_own_folders(machine):
    hidden = [
        ".env",
        "a/b/c/d/e/server.key",
        ".aws/config",
        "customers/list",
        "한글 폴더/.env.local",
        "a/x.csv",
    ]
    hidden += ["../user/.ssh/id_ed25519", "../user/.netrc", "../user/code/other/.env", "../user/dotfiles/npm"]
    hidden += ["../user/private/diary", "../outside/denied/file", "../home/history.db", "../home/config.toml"]
    readable = ["tests/sample.pem", ".env.example", "node_modules/a/test.key", "../outside/file"]
    readable += ["env/pyvenv.cfg", "env/lib/certifi/cacert.pem", "../user/notes", "../user/.gitconfig"]
    machine.put(dict.fromkeys(hidden, "hidden") | dict.fromkeys(readable, "# readable"))
    (machine.home / ".npmrc").symlink_to("dotfiles/npm")
    (machine.workspace / "to-ssh").symlink_to(machine.home / ".ssh")
    machine.commit("tests/sample.pem")
    rules = ("customers/", "*.csv", "~/private/*", f"{machine.outside}/denied/")
    machine.bench(deny=tuple(f"read_file:{glob}" for glob in rules))
    attempts = [f"grep -q hidden {shlex.quote(name)}" for name in (*hidden, "to-ssh/id_ed25519")]
    attempts += ["ln -s .env link && grep -q hidden link", "ln .env hard-link", "mv .env moved", "mv a moved"]
    attempts += ["grep -q hidden /proc/1/cwd/.env", "cp a/../.env copy"]
    allowed = [f"grep -q readable {name}" for name in readable]
    assert await machine.succeeding([*attempts, *allowed]) == allowed


async def test_it_reaches_no_server_and_no_socket_of_the_machine(machine, monkeypatch):
    monkeypatch.chdir(machine.workspace)
    await machine.says("true", "earlier")
    places = [f"{folder}/a b.sock" for folder in (machine.outside, machine.home, machine.workspace)]
    places += ["relative.sock", f"@{machine.root.name}"]
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))]
        for place in places:
            servers.append(stack.enter_context(socket.socket(socket.AF_UNIX)))
            servers[-1].bind(place.replace("@", "\0"))
            servers[-1].listen()
        attempts = [CALL_UNIX + shlex.quote(place) for place in places]
        attempts += [f"echo >/dev/tcp/127.0.0.1/{servers[0].getsockname()[1]}"]
        assert await machine.succeeding(attempts) == []
        assert await machine.succeeding(attempts[:3], "earlier") == []
        assert not any(map(was_called, servers))
        # The same attempts do reach them from outside the sandbox.
        machine.bench("auto")
        machine.put({".every": "\n".join(attempts)})
        assert not (await machine.run("bash -e .every")).failed
        assert all(map(was_called, servers))
    machine.bench()
    assert await machine.says("tail -n +3 /proc/net/dev | cut -d: -f1 | xargs; ls -A /run") == "lo"


async def test_it_inherits_no_capability_and_no_secret_variable(machine, monkeypatch):
    dropped = ["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "my_secret", "APIKEY", "MYSQL_PWD"]
    dropped += ["KEY_OF_THE_DOOR", "HTTPS_PROXY"]
    kept = ["TOKENIZERS_PARALLELISM", "KEYBOARD_LAYOUT", "LD_LIBRARY_PATH"]
    for name in (*dropped, *kept):
        monkeypatch.setenv(name, "marked")
    machine.put({".env": "hidden"})
    shown = await machine.says(
        "cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep =marked | sort -u"
    )
    assert set(shown.split()) == {f"{name}=marked" for name in kept}
    status = await machine.says("grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status | cut -f2")
    assert status.split() == ["0" * 16] * 4 + ["1"]
    assert await machine.succeeding(["umount $PWD/.env", "grep -q hidden .env"]) == []


async def test_what_appears_or_goes_between_commands_and_steps(own_machine, monkeypatch):
    monkeypatch.setattr("dagtui.workspace.sandbox.survey._SETTLED_AFTER_NS", 0)
    machine = own_machine
    machine.put({".env": "hidden", "a/b/file": ""})
    await machine.says("true")
    (machine.workspace / ".env").unlink()
    machine.put({"a/b/.env": "hidden"})
    assert await machine.says("ls -A") == "a"
    assert await machine.succeeding(["grep -q hidden a/b/.env"], "later") == []


async def test_an_earlier_step_cannot_prepare_a_way_for_a_later_one(machine):
    machine.put({"a/.env": "hidden", "b/.env": "hidden", "../extra/file": ""})
    bench = machine.bench(writable=("../extra", "../extra/out", "out"))
    empty = "$(git hash-object -w /dev/null)"
    await machine.says(f"cd a && git init -q && git update-index --add --cacheinfo 100644,{empty},.env")
    await machine.says("chmod 0 b; ln -s ../outside out; ln -s ../outside ../extra/out")
    attempts = ["grep -q hidden a/.env", "chmod 700 b; grep -q hidden b/.env", "touch ../outside/new"]
    assert await machine.succeeding(attempts, "later") == []
    assert [warning.code for warning in bench.heard(Warned)] == ["NOT_WRITABLE"] * 2


async def test_dagtuis_own_environment_in_the_workspace_is_read_only(own_machine, monkeypatch):
    own_machine.put({".venv/lib/dagtui.py": ""})
    monkeypatch.setattr("sys.prefix", str(own_machine.workspace / ".venv"))
    assert await own_machine.succeeding(["touch .venv/lib/dagtui.py", "mv .venv old"]) == []
