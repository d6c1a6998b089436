import pytest

from dagtui.settings.skills import read_skills, skill_files

CLEAN = "---\nname: pdf-forms\ndescription: 양식을 채웁니다. Use it for forms.\n---\n# Steps\n"


def read(tmp_path, content, name="SKILL.md"):
    (folder := tmp_path / ".agents/skills/pdf-forms").mkdir(parents=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_skills(skill_files(tmp_path))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "skill.md"),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "SKILL.md"),
        ("\n" + CLEAN.replace("name:", "Name:"), "SKILL.md"),
        (CLEAN.replace("name: pdf-forms\n", "metadata:\n  a: b\n"), "SKILL.md"),
        (CLEAN.replace("description: ", "description: >\n  ").replace(". Use", ".\n  Use"), "SKILL.md"),
    ],
)
def test_a_skill_is_read_however_it_was_saved(tmp_path, content, name):
    (skill,), faults = read(tmp_path, content, name)
    assert (skill.name, skill.description, faults) == ("pdf-forms", "양식을 채웁니다. Use it for forms.", [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Steps", "between two lines of ---"),
        ("---\nname: [\n---", "not valid YAML"),
        ("---\nname: a\n---", "no description"),
        ("---\n- a\n---", "no description"),
        ("---\nname: two words\ndescription: x\n---", "one word"),
        (CLEAN + "x" * 1_000_000, "limit of 1 MB"),
    ],
    ids=range(6),
)
def test_a_broken_skill_is_named_with_its_cause(tmp_path, content, cause):
    skills, (fault,) = read(tmp_path, content)
    assert skills == [] and "pdf-forms/SKILL.md" in fault and cause in fault
