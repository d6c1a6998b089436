"""The environment as the user gave it, which is what every child process starts from.

Some libraries can be configured only through `os.environ`, and some write to it themselves. Those variables
are meant for this process alone.
"""

import os

_users_values: dict[str, str | None] = {}


def reserve_variable(name: str) -> None:
    """Remember the user's value of a variable that dagtui or a library is about to change."""
    _users_values.setdefault(name, os.environ.get(name))


def set_private_variable(name: str, value: str) -> None:
    """Set a variable for the libraries in this process. Child processes keep getting the user's value."""
    reserve_variable(name)
    os.environ[name] = value


def user_environment() -> dict[str, str]:
    """Give a copy of the environment without the changes that dagtui and its libraries made."""
    # Another thread may be setting a variable. It is reserved first, so the reserved ones are read last.
    variables = dict(os.environ) | dict(_users_values)
    return {name: value for name, value in variables.items() if value is not None}
