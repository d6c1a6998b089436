"""Private copies through the installed command."""

import threading
import tomllib

from tests.support.copies import LINES
from tests.support.providers import OpenAIServer, Tool
from tests.support.sandbox import need_sandbox


def test_two_processes_land_in_one_folder_and_one_is_undone_alone(dagtui):
    need_sandbox()
    file, all_have_written = dagtui.write("x", LINES), threading.Barrier(4, timeout=60)

    def changing(*lines):
        def handler(call):
            if call.purpose == "plan":
                return {"steps": [{"id": n, "task": f"Mark {n}", "check": f"grep ^{n}! x"} for n in lines]}
            if not call.purpose.startswith("step:"):
                return {"achieved": True, "confidence": 1} if call.purpose == "analysis" else "Done."
            if not call.results:
                line = call.purpose.removeprefix("step:")
                return Tool("run_command", {"command": f"sed -i 's/^line {line}$/{line}!/' x"})
            all_have_written.wait()
            return "Done."

        return OpenAIServer(handler)

    def marked():
        return [line for line in file.read_text().split() if "!" in line]

    options = ("--permissions", "auto", "--check", "test -s x", "--json")
    with changing("1", "7") as one, changing("4", "10") as other:
        live = [dagtui.start("run", "Go", *options, server=server) for server in (one, other)]
        first, second = (each.finish() for each in live)
    assert [done.of("run_finished")[0]["proof"] for done in (first, second)] == ["checked"] * 2
    assert marked() == ["1!", "4!", "7!", "10!"]
    run = first.of("run_started")[0]["run"]
    assert dagtui("undo", run).status == 0 and marked() == ["4!", "10!"]
    frozen = tomllib.loads(dagtui("export", run, "--format", "plan").stdout)
    checks = (frozen["check"], [step["check"] for step in frozen["steps"]])
    assert checks == (["test -s x"], ["grep ^1! x", "grep ^7! x"]) and frozen["isolation"] == "auto"
