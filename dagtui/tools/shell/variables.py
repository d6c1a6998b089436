"""The variables that a command starts with."""

from fnmatch import fnmatchcase

from dagtui.settings.environment import user_environment
from dagtui.settings.schema import Settings
from dagtui.settings.secrets import key_variables

# Without these, a program opens an editor, a pager, a window or a prompt, and waits until its timeout.
_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL"), "true"),
    # git runs its editor through a shell, with the file's name after it.
    **dict.fromkeys(
        ("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "echo 'Nobody is here to edit, so this stays as it is:'"
    ),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GH_PROMPT_DISABLED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
    "MPLBACKEND": "Agg",
}


def command_variables(settings: Settings) -> dict[str, str]:
    """Give the user's variables, less the model providers' keys, and with the word that nobody is there."""
    users, keys = user_environment(), key_variables(settings)
    patterns = settings.tools.pass_env
    passed = {name: users[name] for name in users if any(fnmatchcase(name, each) for each in patterns)}
    return {name: value for name, value in users.items() if name not in keys} | _UNATTENDED | passed
