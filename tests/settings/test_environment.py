import os

from dagtui.settings import environment
from dagtui.settings.environment import reserve_variable, set_private_variable, user_environment


def test_private_variables_are_undone_and_a_programs_own_changes_are_kept(monkeypatch):
    monkeypatch.setattr(environment, "_users_values", {})
    monkeypatch.setattr(os, "environ", {"CHANGED": "user", "BY_A_LIBRARY": "user"})
    for value in ("first", "second"):
        set_private_variable("CHANGED", value)
        set_private_variable("ADDED", value)
    reserve_variable("BY_A_LIBRARY")
    os.environ.update(BY_A_LIBRARY="library", LATER="program")
    assert (os.environ["CHANGED"], os.environ["ADDED"]) == ("second", "second")
    assert user_environment() == {"CHANGED": "user", "BY_A_LIBRARY": "user", "LATER": "program"}
