"""What litellm does when it is left to itself, seen in a fresh process."""

import json
import os
import subprocess
import sys

from dagtui.models.transport.litellm.loading import load_litellm
from tests.support.providers import Error

PROGRAM = """
import asyncio, os, sys
from dagtui.models.checks import check_models
from dagtui.settings.environment import user_environment
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment, Settings

def stay_here(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        print("looked up", arguments[0])
        raise OSError("not in a test")

sys.addaudithook(stay_here)
given = dict(os.environ)
deployment = Deployment(model="openai/m", api_base=sys.argv[1], transport="litellm")
settings = Settings(models={"smart": (deployment,)})
print(asyncio.run(check_models(settings, Folders.locate()))[0].ok, os.environ.get("FROM_DOTENV"))
sys.modules["litellm.main"].encoding.encode("This loads the tokenizer.")
assert user_environment() == given != os.environ, user_environment().items() ^ given.items()
"""


def test_litellm_reads_no_dotenv_downloads_nothing_prints_nothing_and_leaves_no_variable(
    serve, tmp_path, refusing_address
):
    (tmp_path / ".env").write_text("FROM_DOTENV=loaded\n")
    server = serve(Error(400))
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, server.api_base],
        cwd=tmp_path,
        env={
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LITELLM_", "TIKTOKEN_"))
        }
        | {"LITELLM_MODE": "DEV", "http_proxy": refusing_address},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr, len(server.calls)) == ("False None\n", "", 1)


async def test_a_program_that_uses_litellm_too_finds_its_tokenizer_and_json_whole():
    await load_litellm()
    assert json.loads(sys.modules["litellm.utils"].claude_json_str)["model"]["vocab"]
    assert json.load.__module__ == "json"
