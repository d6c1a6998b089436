import pytest

from dagtui.history.store import History
from dagtui.settings.folders import Folders


@pytest.fixture
def folders(tmp_path):
    return Folders.at(tmp_path / "dagtui home #1?")


@pytest.fixture
def open_history(folders):
    """Opens the one history as often as it is called. Each keeps what it was told in `faults`."""
    opened = []

    def open_(where=folders):
        history = History(where)
        history.faults = []
        history.on_fault = history.faults.append
        opened.append(history)
        return history

    yield open_
    for history in opened:
        history.close()


@pytest.fixture
def history(open_history):
    return open_history()
