from pathlib import Path

import pytest

from dagtui.tools.permissions.spellings import spellings


@pytest.mark.parametrize("name", ["/etc", "/etc/hosts", "/tmp", "/var/log"])
def test_a_folder_that_macos_links_is_known_by_its_usual_name_as_its_files_are(name):
    assert name in spellings(f"/private{name}", Path("/shop"))


def test_no_other_path_under_private_gets_a_second_name():
    assert "/etcetera" not in spellings("/private/etcetera", Path("/shop"))
