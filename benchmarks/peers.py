"""The job of `footprint`, done by dagtui and by two other terminal agents against a scripted server.

The peers are fetched from npm. Each runs in an empty home, with its telemetry, update checks and plugins
off, and with every proxy variable naming a port that refuses connections.
"""

import json
import os
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from benchmarks.footprint import (
    ANSWER,
    FILES,
    GOAL,
    Footprint,
    dagtui_runner,
    make_workspace,
    medians,
    reply_to_dagtui,
    run,
)
from benchmarks.rows import Row
from tests.support.providers import Call, OpenAIServer, ResponsesServer, Tool

CODEX, OPENCODE = "0.177.3", "1.19.5"
MODEL = "test-model"


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        packages = [f"@openai/codex@{CODEX}", f"opencode-ai@{OPENCODE}"]
        install = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--no-update-notifier"]
        subprocess.run([*install, *packages], check=True, capture_output=True)
        return compare(Path(folder, "node_modules", ".bin"))


def compare(programs: Path) -> list[Row]:
    with (
        TemporaryDirectory() as folder,
        socket.socket() as refusing,
        OpenAIServer(reply_to_dagtui) as ours,
        ResponsesServer(_reply_to_codex) as for_codex,
        OpenAIServer(_reply_to_opencode) as for_opencode,
    ):
        workspace = make_workspace(Path(folder))
        (home := Path(folder, "home")).mkdir()
        refusing.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        proxies = {
            "http_proxy": nowhere,
            "https_proxy": nowhere,
            "all_proxy": nowhere,
            "no_proxy": "127.0.0.1",
        }
        environment = {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            "PATH": os.pathsep.join([str(programs), os.environ["PATH"]]),
            "HOME": str(home),
            "PWD": str(workspace),
            "DO_NOT_TRACK": "1",
            "npm_config_offline": "true",
            "npm_config_registry": nowhere,
        }
        direct, litellm, codex, opencode = medians(
            dagtui_runner(workspace, ours, "direct"),
            dagtui_runner(workspace, ours, "litellm"),
            _codex_runner(workspace, environment, for_codex),
            _opencode_runner(workspace, environment, for_opencode),
        )
    return [
        row
        for transport, used in (("direct", direct), ("through litellm", litellm))
        for peer, theirs in ((f"Codex CLI {CODEX}", codex), (f"opencode {OPENCODE}", opencode))
        for row in (
            Row(f"a small job, {transport}: CPU", used.seconds, "s", peer, theirs.seconds),
            Row(f"a small job, {transport}: peak memory", used.megabytes, "MB", peer, theirs.megabytes),
            Row(f"a small job, {transport}: sent", used.kilobytes_sent, "kB", peer, theirs.kilobytes_sent),
        )
    ]


def _reply_to_codex(call: Call) -> object:
    if any(item.get("type") == "function_call_output" for item in call.messages):
        return ANSWER
    return Tool("exec_command", {"cmd": f"cat {' '.join(FILES)}", "login": False})


def _codex_runner(
    workspace: Path, environment: dict[str, str], server: ResponsesServer
) -> Callable[[], Footprint]:
    off = ("apps", "daemon_auto_start", "daemon_updates", "plugins", "remote_plugin")
    settings = {
        "model": MODEL,
        "model_provider": "scripted",
        "model_providers": {"scripted": {"name": "scripted", "base_url": server.api_base}},
        "check_for_update_on_startup": False,
        "approval_policy": "never",
        "web_search": "disabled",
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"exporter": "none", "metrics_exporter": "none"},
        "features": dict.fromkeys(off, False),
    }
    (folder := Path(environment["HOME"], ".codex")).mkdir()
    (folder / "config.toml").write_text(tomli_w.dumps(settings))
    # dagtui reads files without a sandbox, so Codex does not pay for one either.
    command = ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", GOAL]
    return lambda: run(command, workspace, environment, server)


def _reply_to_opencode(call: Call) -> object:
    if call.results or not call.body.get("tools"):
        return ANSWER
    return [Tool("read", {"filePath": name}) for name in FILES]


def _opencode_runner(
    workspace: Path, environment: dict[str, str], server: OpenAIServer
) -> Callable[[], Footprint]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": server.api_base},
        "models": {MODEL: {}},
    }
    settings = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": f"scripted/{MODEL}",
        "autoupdate": False,
        "share": "disabled",
    }
    off = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    variables = environment | {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    variables |= {"OPENCODE_PURE": "1", "OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
    # Given a title, it does not ask the model for one.
    return lambda: run(["opencode", "run", "--title", "Sales", GOAL], workspace, variables, server)
