"""Ctrl+C while the command is still starting. The process signals itself at an exact point of its start."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys

def press():
    signal.raise_signal(signal.SIGINT)

def in_a_finalizer():
    type("Dropped", (), {"__del__": lambda self: press()})()

def in_a_class_definition():
    type("Owner", (), {"field": type("Field", (), {"__set_name__": lambda *_: press()})()})

def ignored():
    press()

module, how = sys.argv[1:]
signal.signal(signal.SIGINT, signal.SIG_IGN if how == "ignored" else signal.default_int_handler)

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            globals()[how]()

sys.meta_path.insert(0, Finder())
sys.argv[1:] = ["history", "--json"]
from dagtui.cli.main import main
main()
"""


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr.strip()


@pytest.mark.parametrize(
    ("module", "how"),
    [("click", "press"), ("msgspec", "in_a_class_definition"), ("sqlite3", "in_a_finalizer")],
)
def test_ctrl_c_during_an_import_is_status_130_with_no_traceback(module, how):
    assert run("-c", PROGRAM, module, how) == (130, "", "")


def test_a_background_job_goes_on_ignoring_ctrl_c():
    assert run("-c", PROGRAM, "click", "ignored") == (0, "[]\n", "")


def test_nothing_else_is_imported_before_ctrl_c_is_caught():
    program = "import sys; before = {*sys.modules}; import dagtui.cli.main; print(*{*sys.modules} - before)"
    assert sorted(run("-c", program)[1].split()) == ["dagtui", "dagtui.cli", "dagtui.cli.main"]
