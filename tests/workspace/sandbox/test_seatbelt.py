"""The text of the macOS profile. Seatbelt itself is not run here."""

import re
from pathlib import Path

from dagtui.workspace.sandbox.policy import Policy
from dagtui.workspace.sandbox.seatbelt import Seatbelt

WORK = Path('/Users/me/my "work") (allow default')
POLICY = Policy(
    temporary=Path("/Users/me/own/tmp"),
    writable=(WORK,),
    read_only=(WORK / ".git", WORK / "denied/.git"),
    hidden=(WORK / "config/.env", WORK / "denied", Path("/Users/me/own")),
)
ARGUMENTS = Seatbelt().confined(POLICY, ["/bin/bash", "-c", "make"])
PROFILE = re.sub(r";.*", "", ARGUMENTS[2])
PARAMETERS = dict(each[2:].split("=", 1) for each in ARGUMENTS[3:-4])


def test_the_command_follows_a_whole_profile_that_denies_by_default():
    assert ARGUMENTS[:2] == ["/usr/bin/sandbox-exec", "-p"]
    assert ARGUMENTS[-4:] == ["--", "/bin/bash", "-c", "make"]
    assert PROFILE.split()[:4] == ["(version", "1)", "(deny", "default)"]
    assert PROFILE.count("(") == PROFILE.count(")")


def test_paths_are_parameters_and_never_text_of_the_profile():
    assert "/Users" not in PROFILE and "allow default" not in PROFILE
    assert set(re.findall(r'\(param "(\w+)"\)', PROFILE)) == set(PARAMETERS)


def test_the_only_network_is_a_unix_socket_in_the_temporary_folder():
    rules = [line for line in PROFILE.splitlines() if "network" in line]
    assert rules and all('unix-socket (subpath (param "TEMPORARY"))' in rule for rule in rules)


def test_a_deeper_rule_comes_later_and_so_wins():
    rules = re.findall(r'\((\w+) ([^(]*) \(\w+ \(param "(PATH_\d+)"', PROFILE)
    read, write = "file-read-data file-read-xattr", "file-write*"
    assert [
        (verdict, what, PARAMETERS[name].replace(str(WORK), "work")) for verdict, what, name in rules
    ] == [
        ("allow", f"{read} {write}", "work"),
        ("allow", read, "work/.git"),
        ("deny", write, "work/.git"),
        ("deny", f"{read} {write}", "work/config/.env"),
        ("deny", f"{read} {write}", "work/denied"),
        ("deny", f"{read} {write}", "/Users/me/own"),
        ("allow", f"{read} {write}", "/Users/me/own/tmp"),
        ("deny", "file-write-unlink", "work/config"),
        ("deny", "file-write-unlink", "work"),
        ("deny", "file-write-unlink", "/Users/me/own/tmp"),
    ]
