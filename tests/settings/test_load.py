import pytest

from dagtui.errors import UsageError
from dagtui.settings.folders import Folders
from dagtui.settings.load import load_settings
from dagtui.settings.saved import allow_always, remember_sandbox, save_choice
from dagtui.settings.schema import Deployment, McpServer, Permissions
from dagtui.settings.trust import trust, untrusted_files

EXAMPLE = """
[models]
smart = "anthropic/claude-sonnet-4-5"
fast = { model = "ollama_chat/qwen3", api_base = "http://localhost:11434", fallback = "smart" }
pool = [{ model = "openai/a", max_parallel = 2 }, "openai/b"]

[run]
language = "한국어"

[tools]
permissions = "edit"

[agents.reviewer]
prompt = "You review code."
tools = ["read_file"]
"""


class Place:
    def __init__(self, root):
        self.workspace, self.folders = root / "workspace", Folders.at(root / "home")
        self.workspace.mkdir()
        self.folders.config.mkdir()

    def config(self, text):
        self.folders.config_file.write_bytes(text if isinstance(text, bytes) else text.encode())

    def load(self, overrides=None, **options):
        return load_settings(self.workspace, self.folders, overrides, **options)


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


def test_the_defaults(place):
    settings = place.load()
    run = settings.run
    assert (run.max_concurrency, run.max_rounds, run.stop_confidence) == (5, 3, 0.8)
    assert (run.step_timeout, run.max_steps, run.planner, run.scheduler) == (
        None,
        6,
        "llm",
        "dependency-first",
    )
    assert (run.review_plan, run.max_cost, run.max_tokens) == (False, None, None)
    assert settings.tools.permissions is Permissions.ASK


def test_a_role_is_a_name_a_table_or_a_list(place):
    place.config(EXAMPLE)
    models = place.load().models
    assert models["smart"] == (Deployment(model="anthropic/claude-sonnet-4-5"),)
    assert models["fast"][0].fallback == "smart"
    assert models["pool"] == (Deployment(model="openai/a", max_parallel=2), Deployment(model="openai/b"))


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.replace("\n", "\r\n").encode(),
        EXAMPLE.replace("[tools]", "[Tools]")
        .replace('"edit"', '"EDIT"')
        .replace("smart =", "Smart =")
        .encode(),
        EXAMPLE.replace("api_base", "api-base").encode(),
    ],
    ids=["BOM", "CRLF", "letter case", "hyphens"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(place, saved):
    place.config(EXAMPLE)
    clean = place.load()
    place.config(saved)
    assert place.load() == clean


def test_each_source_wins_over_the_one_before(place, monkeypatch):
    def rounds(overrides=None):
        return place.load(overrides, trust=True).run.max_rounds

    place.config("[run]\nmax_rounds = 4")
    assert rounds() == 4
    save_choice(place.folders, "run.max_rounds", 5)
    assert rounds() == 5
    (place.workspace / ".dagtui.toml").write_text("[run]\nmax_rounds = 6")
    assert rounds() == 6
    monkeypatch.setenv("DAG_MAX_REPLAN_ROUNDS", "7")
    assert rounds() == 7
    assert rounds({"run.max_rounds": "8"}) == 8


def test_the_other_variables(place, monkeypatch):
    for name, value in {
        "DAGTUI_MODEL": "openai/big",
        "DAGTUI_FAST_MODEL": "openai/small",
        "DAGTUI_API_BASE": "http://gateway/v1",
        "MAX_CONCURRENCY": "2",
        "DAG_REPLAN_STOP_CONFIDENCE": "0.5",
    }.items():
        monkeypatch.setenv(name, value)
    settings = place.load()
    assert settings.models == {
        "smart": (Deployment(model="openai/big", api_base="http://gateway/v1"),),
        "fast": (Deployment(model="openai/small", api_base="http://gateway/v1"),),
    }
    assert (settings.run.max_concurrency, settings.run.stop_confidence) == (2, 0.5)


def test_a_saved_choice_lapses_when_its_own_key_changes_in_the_config(place):
    place.config('[ui]\ntheme = "a"')
    save_choice(place.folders, "ui.theme", "b")
    place.config('[ui]\ntheme = "a"\nbell = false')
    assert place.load().ui.theme == "b"
    place.config('[ui]\ntheme = "c"')
    assert place.load().ui.theme == "c"


def test_saving_never_rewrites_the_config(place):
    place.config(EXAMPLE)
    save_choice(place.folders, "models.smart", "local")
    assert place.load().models["smart"][0].model == "local"
    assert place.folders.config_file.read_text(encoding="utf-8") == EXAMPLE


def test_rules_add_up(place):
    place.config('[tools]\nallow = ["run_command:ls"]\ndeny = ["web_search"]')
    allow_always(place.folders, place.workspace, ["run_command:make"])
    (place.workspace / ".dagtui.toml").write_text('[tools]\ndeny = ["fetch_url"]')
    tools = place.load({"tools.allow": ["run_command:pytest *"]}, trust=True).tools
    assert tools.allow == ("run_command:ls", "run_command:make", "run_command:pytest *")
    assert tools.deny == ("web_search", "fetch_url")


def test_a_workspace_counts_once_trusted_and_until_it_changes(place):
    own = place.workspace / ".dagtui.toml"
    own.write_text('[tools]\npermissions = "auto"')
    (place.workspace / ".mcp.json").write_text('{"mcpServers": {"n": {"type": "stdio", "command": "notes"}}}')
    assert (place.load().tools.permissions, place.load().mcp) == (Permissions.ASK, {})
    trust(place.workspace, place.folders)
    assert place.load().tools.permissions is Permissions.AUTO
    assert place.load().mcp == {"n": McpServer(command="notes")}
    own.write_text('[tools]\npermissions = "edit"')
    assert untrusted_files(place.workspace, place.folders) == [own]
    assert place.load().tools.permissions is Permissions.ASK


def test_mcp_json_is_read_as_other_programs_write_it(place, monkeypatch):
    monkeypatch.setenv("NOTES", "/notes")
    file = place.workspace / ".mcp.json"
    args = '["${NOTES}", "${env:NOTES}", "${UNSET_HERE:-else}", "$NOTES", 8080]'
    file.write_text(
        f'{{"servers": {{"n": {{"command": "n", "args": {args}}}, "off": {{"disabled": true}}}}}}'
    )
    assert place.load(trust=True).mcp == {
        "n": McpServer(command="n", args=("/notes", "/notes", "else", "$NOTES", "8080"))
    }


def test_naming_a_described_model_keeps_its_description(place):
    place.config(EXAMPLE)
    assert place.load({"models.fast": "ollama_chat/qwen3"}).models["fast"][0].fallback == "smart"
    assert place.load({"models.fast": "openai/x"}).models["fast"] == (Deployment(model="openai/x"),)


OWN_SERVER = """
[models]
smart = { model = "openai/big", api_base = "http://127.0.0.1:1/v1", context_window = 8192 }
fast = [{ model = "openai/small", api_base = "http://127.0.0.1:2/v1" }, "openai/other"]
"""


def test_a_described_model_is_never_sent_to_its_providers_server(place, monkeypatch):
    place.config(OWN_SERVER)
    described = place.load().models
    assert place.load({"models.smart": "openai/small"}).models["smart"] == described["fast"][:1]
    assert place.load({"models.fast": "openai/small"}).models["fast"] == described["fast"][:1]
    elsewhere = {"models.smart": [{"model": "openai/x"}]}
    assert place.load({"models.smart": "openai/big"}, resumed=elsewhere).models == described
    monkeypatch.setenv("DAGTUI_MODEL", "openai/x")
    assert place.load({"models.smart": "openai/big"}).models == described


def test_a_resume_takes_its_servers_login_from_the_settings(place):
    place.config(OWN_SERVER.replace("//", "//me:word@"))
    own = {"models.smart": [{"model": "openai/big", "api_base": "http://127.0.0.1:1/v1"}]}
    assert place.load(resumed=own).models["smart"][0].api_base == "http://me:word@127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("role", "options", "server"),
    [
        ("smart", {"models.smart": "openai/mended"}, "http://127.0.0.1:1/v1"),
        ("fast", {"models.fast": "openai/small"}, "http://127.0.0.1:1/v1"),
        ("smart", {"models.smart": "openai/mended", "api_base": "http://127.0.0.1:2"}, "http://127.0.0.1:2"),
        ("smart", {"models.smart": "anthropic/other"}, None),
    ],
)
def test_another_model_of_a_resumed_runs_provider_stays_at_its_server(place, role, options, server):
    own = {"models.smart": [{"model": "openai/misspelt", "api_base": "http://127.0.0.1:1/v1"}]}
    [model] = place.load(options, resumed=own).models[role]
    assert (model.model, model.api_base) == (options[f"models.{role}"], server)


def test_a_resume_keeps_its_server_and_takes_a_corrected_window(place):
    place.config(OWN_SERVER)
    for port, window in ((1, 8192), (3, 99_999)):
        own = {"model": "openai/big", "api_base": f"http://127.0.0.1:{port}/v1", "context_window": 99_999}
        [smart] = place.load(resumed={"models.smart": [own]}).models["smart"]
        assert (smart.api_base, smart.context_window) == (own["api_base"], window)


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ("[run]\nmax_round = 2", ["unknown key run.max_round", "Did you mean run.max_rounds?"]),
        ("[modles]", ["unknown key modles", "Did you mean models?"]),
        ("max_rounds = 2", ["It belongs under [run]"]),
        ('[models]\nsmart = { model = "m", api_bse = "x" }', ["Did you mean models.smart.api_base?"]),
        ("[run]\nmax_concurrency = 0", ["run.max_concurrency", ">= 1"]),
        ('[run]\nplanner = "magic"', ["llm, rules, single"]),
        ('[tools]\ndeny = ["run_comand"]', ["Did you mean run_command?"]),
        ('[run]\ncheck = " "', ["run.check holds an empty command"]),
        ("[mcp.notes]\nargs = []", ["command or a url"]),
        ("[run\n", ["not valid TOML", "line 1"]),
        ("[agents.검토]", ["line 1", "needs quotes"]),
        ('[run]\nlanguage = "한국어"'.encode() + b"\xff", ["damaged characters"]),
    ],
)
def test_a_fault_names_its_file_its_cause_and_its_cure(place, config, told):
    place.config(config)
    with pytest.raises(UsageError) as raised:
        place.load()
    assert str(place.folders.config_file) in raised.value.cause
    assert raised.value.cure
    assert [text for text in told if text not in str(raised.value)] == []


def test_a_wrong_variable_is_named(place, monkeypatch):
    monkeypatch.setenv("MAX_CONCURRENCY", "many")
    with pytest.raises(UsageError, match=r"MAX_CONCURRENCY.*'many'"):
        place.load()


@pytest.mark.parametrize(
    ("config", "option", "mode"),
    [("ask", {}, "sandbox"), ("read-only", {}, "read-only"), ("edit", {"tools.permissions": "ask"}, "ask")],
)
def test_a_remembered_sandbox_replaces_only_a_saved_mode_that_asks(place, config, option, mode):
    place.config(f'[tools]\npermissions = "{config}"')
    remember_sandbox(place.folders, place.workspace, True)
    assert place.load(option).tools.permissions == mode
    assert load_settings(place.workspace.parent, place.folders).tools.permissions == config


def test_writable_paths_add_up_and_take_no_glob(place):
    place.config('[tools]\nwritable = ["~/.m2"]\nallow = ["run_unconfined:mvn *"]')
    assert place.load({"tools.writable": ["../out"]}).tools.writable == ("~/.m2", "../out")
    with pytest.raises(UsageError, match="no glob"):
        place.load({"tools.writable": ["~/.cache/*"]})
