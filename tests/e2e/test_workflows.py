"""The examples that are kept and run again, each as its own comment says."""

import csv
import json
import re
import subprocess
from pathlib import Path

from tests.support.providers import OpenAIServer, Tool

EXAMPLES = Path(__file__).parents[2] / "examples"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def printed_command(done):
    return done.stderr.rpartition("To go on: dagtui ")[2].split()


def test_invoices_become_a_table_and_next_time_only_what_changed_is_paid_for(dagtui):
    read = []

    def clerk(call):
        if not call.results and "response_format" not in call.body and "was not accepted" not in call.prompt:
            read.append(name := re.search(r"Read the invoice `(.*?)`", call.prompt)[1])
            return Tool("read_file", {"path": name})
        if not (total := re.search(r"Total: (\d+)", call.prompt)):
            return Tool("fail_step", {"reason": call.results[0]})
        fields = {"vendor": "한빛", "number": "A-1", "date": "2026-11-01", "currency": "KRW"}
        return fields | {"total": int(total[1])} if "response_format" in call.body else f"It is {total[1]}."

    def run():
        read.clear()
        return dagtui(
            "run", "--plan", EXAMPLES / "extract-invoices.toml", "--input", "folder=in", server=server
        )

    for name, total in (("a", 10), ("b b", 20)):
        dagtui.write(f"in/{name}.txt", f"Total: {total}")
    (dagtui.workspace / "in/c.bin").write_bytes(b"\0\1\2")
    with OpenAIServer(clerk) as server:
        first = run()
        assert (first.status, first.stdout) == (0, "Saved 3 rows to invoices.csv.\n")
        assert "1 optional item failed" in first.stderr
        dagtui.write("in/a.txt", "Total: 11")
        dagtui.write("in/d.txt", "Total: 40")
        assert run().status == 0
    assert set(read) == {"in/a.txt", "in/c.bin", "in/d.txt"}
    table = rows(dagtui.workspace / "invoices.csv")
    assert [(row["vendor"], row["total"], bool(row["error"])) for row in table] == [
        ("한빛", "11", False),
        ("한빛", "20", False),
        ("", "", True),
        ("한빛", "40", False),
    ]


def test_a_translation_that_fails_its_check_is_tried_again(dagtui):
    def translator(call):
        if call.results:
            return "Translated."
        target = re.search(r"write the translation to `(.*?)`", call.prompt)[1]
        if target == "ko/guide/b.md" and "The last attempt" not in call.prompt:
            return Tool("fail_step", {"reason": "A heading is missing."})
        return Tool("write_file", {"path": target, "content": "# 제목\n\n글\n"})

    for name in ("a.md", "guide/b.md"):
        dagtui.write(f"docs/{name}", "# Title\n\nText\n")
    dagtui.write("docs/c.md", "# Title\n\n## Part\n")
    options = ("--input", "language=Korean", "--input", "out=ko", "--permissions", "edit", "--json")
    with OpenAIServer(translator) as server:
        done = dagtui("run", "--plan", EXAMPLES / "translate-docs.toml", *options, server=server)
    _, _, good, never, second_time = done.events[-1]["steps"]
    assert (done.status, good["status"], second_time["status"]) == (1, "completed", "completed")
    assert "does not have the headings and code blocks of docs/c.md" in never["error"]
    assert sorted(reset["steps"][0] for reset in done.of("steps_reset")) == ["translate[2]"] * 2 + [
        "translate[3]"
    ]


def test_a_release_survives_a_flaky_step_waits_for_a_yes_and_reports_a_failure(dagtui, tmp_path, monkeypatch):
    def git(*words):
        return subprocess.run(["git", *words], cwd=dagtui.workspace, capture_output=True, check=True).stdout

    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    git("init", "--bare", tmp_path / "origin")
    git("init")
    git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Begin")
    git("remote", "add", "origin", tmp_path / "origin")
    git("push", "origin", "HEAD:refs/heads/main")
    git("config", "remote.origin.uploadpack", f"! mkdir '{tmp_path}/tried' && git upload-pack")
    release = ("run", "--plan", EXAMPLES / "release.toml", "--input", "version=1.4.0", "--input")

    waiting = dagtui(*release, "tests=true")
    assert (waiting.status, printed_command(waiting)[2:]) == (1, ["--yes", "publish"])
    assert "retry 1 of 2" in waiting.stderr and "1 optional step failed" in waiting.stderr
    assert not git("ls-remote", "--tags", tmp_path / "origin")
    done = dagtui(*printed_command(waiting))
    assert (done.status, done.stdout) == (0, "Published v1.4.0.\n")
    assert b"v1.4.0" in git("ls-remote", "--tags", tmp_path / "origin")
    assert not (report := dagtui.workspace / "release-failure.txt").exists()

    assert dagtui(*release, "tests=false").status == 1
    assert report.read_text() == "Version 1.4.0 was not published.\nSkipped — tests did not complete\n"


def test_a_sample_of_tickets_shows_the_cost_and_a_resume_does_the_rest(dagtui):
    asked = []

    def sorter(call):
        asked.append(re.search(r"Subject: (.*)", call.prompt)[1])
        return {"topic": "bug", "urgent": False}

    tickets = ({"id": number, "subject": f"Ticket {number}", "body": "It broke."} for number in range(8))
    dagtui.write("tickets.jsonl", "".join(json.dumps(each) + "\n" for each in tickets))
    dagtui.write(dagtui.home / "plans/tickets.toml", (EXAMPLES / "classify-tickets.toml").read_text())
    with OpenAIServer(sorter) as server:
        sample = dagtui("run", "--plan", "tickets", "--sample", 3, server=server)
        assert (sample.status, len(asked)) == (1, 3)
        assert "Tried 3 of 8 items. The other 5 should take about 600 tokens" in sample.stdout
        assert dagtui(*printed_command(sample), server=server).status == 0
    assert sorted(asked) == [f"Ticket {number}" for number in range(8)]
    assert [row["topic"] for row in rows(dagtui.workspace / "classified.csv")] == ["bug"] * 8


def test_a_log_is_piped_in_and_json_out_and_the_second_time_no_model_is_loaded(dagtui):
    def triage(call):
        line = re.search("ERROR.*", call.prompt)[0]
        return {"failed": True, "cause": "The disk", "line": line, "fix": "Free it"}

    arguments = ("run", "--plan", EXAMPLES / "triage-log.toml", "--attach", "-")
    log = "All is well.\n" * 5000 + "ERROR: disk full\n"
    with OpenAIServer(triage) as server:
        first = dagtui(*arguments, stdin=log, server=server)
    # The server has gone, and Python lists each module that it imports.
    second = dagtui(*arguments, stdin=log, server=server, env={"PYTHONVERBOSE": "1"})
    assert json.loads(first.stdout)["line"] == "ERROR: disk full"
    assert (second.status, second.stdout) == (0, first.stdout)
    imported = set(re.findall(r"(?m)^import '(.*?)'", second.stderr))
    assert "dagtui.engine.run" in imported and imported.isdisjoint({"litellm", "httpx"})


def test_the_printed_resume_has_the_permissions_and_tells_of_an_undone_sample(dagtui):
    def writer(call):
        name = re.search(r"Make the file (\w+)", call.prompt)[1]
        return "Done." if call.results else Tool("write_file", {"path": name, "content": name})

    steps = [
        {"id": "names", "run": "echo a; echo b"},
        {"id": "w", "for_each": "names", "task": "Make the file {item}"},
    ]
    dagtui.write("plan.json", json.dumps({"steps": steps}))
    with OpenAIServer(writer) as server:
        options = "--sample", 1, "--permissions", "edit", "--allow", "fetch_url"
        resume = printed_command(dagtui("run", "--plan", "plan.json", *options, server=server))
        assert resume[2:] == list(options[2:])
        dagtui("undo", "last")
        done = dagtui(*resume, server=server)
    assert (dagtui.workspace / "b").read_text() == "b"
    assert "The changes to a were undone" in done.stderr and "Achieved · not checked" in done.stderr


def test_an_attachment_that_nothing_would_read_is_refused(dagtui):
    dagtui.write("plan.toml", '[[steps]]\nid = "a"\nrun = "cat"')
    done = dagtui("run", "--plan", "plan.toml", "--attach", "-", stdin="log")
    assert done.status == 2 and "Only models read attachments" in done.stderr
