"""What can go with a goal: a skill after `/`, and a picture after `@`."""

import PIL.Image

from tests.support.scripted import plan, prompt_of

HELLO = {"plan": plan(answer="Hello.")}


def write_skill(root, name, text=None):
    (folder := root / ".agents/skills" / name).mkdir(parents=True)
    (folder / "SKILL.md").write_text(text or f"---\ndescription: About {name}.\n---\nAlways rhyme.\n")


async def test_a_skill_is_completed_and_goes_with_the_goal(app, tmp_path):
    write_skill(tmp_path / "user", "release-notes")
    write_skill(tmp_path / "user", "reviews")
    async with app(HELLO) as user:
        await user.press(*"/rel", "enter")
        assert (user.typed, user.run) == ("/release-notes ", None)
        await user.ask("for 2.0")
        assert user.run.goal == "/release-notes for 2.0"
        assert "Always rhyme." in prompt_of(user.models.calls("plan")[0])
        await user.ask("/reviews")
        assert user.run.start.attachments[0].path.endswith("reviews/SKILL.md")
        await user.ask(" /tmp is full")
        assert user.run.start.attachments == ()


async def test_a_broken_skill_is_a_notice_and_starts_no_run(app, tmp_path):
    write_skill(tmp_path / "user", "deploy", "---\nname: deploy\n---\n")
    async with app(HELLO) as user:
        assert user.chat.count("it has no description") == 1
        await user.send("/deploy now")
        assert user.chat.count("it has no description") == 2
        assert (user.run, user.typed) == (None, "/deploy now")


async def test_a_folders_own_skill_waits_for_trust(app, workspace):
    write_skill(workspace, "deploy")
    async with app(HELLO) as user:
        assert "1 skill will not be used until trusted" in user.screen
        await user.send("/deploy now")
        assert "not trusted yet" in user.chat and user.run is None
        await user.press("ctrl+y")
        assert ".agents/skills/deploy/SKILL.md" in user.screen
        await user.press("up", "enter")
        await user.ask("")
        assert [each.path for each in user.run.start.attachments] == [".agents/skills/deploy/SKILL.md"]


async def test_a_korean_description_is_whole_wherever_the_panes_meet(app, tmp_path):
    about = "가나다라마바사아자차카타파하" * 2
    for name, text in (("za", about), ("zb", f"x{about}")):
        write_skill(tmp_path / "user", name, f"---\ndescription: {text}\n---\n")
    async with app() as user:
        await user.press(*"/z")
        assert user.screen.count(about) == 2


async def test_a_picture_is_attached_as_an_image_and_a_damaged_one_is_refused(app, workspace):
    PIL.Image.new("RGB", (3, 2)).save(workspace / "화면.PNG")
    (workspace / "cut.png").write_bytes((workspace / "화면.PNG").read_bytes()[:30])
    async with app(HELLO) as user:
        await user.ask("@화면.PNG을 봐 줘")
        assert user.run.start.attachments[0].image.media_type == "image/png"
        assert any(message.images for message in user.models.calls("plan")[0].messages)
        await user.send("And @cut.png too")
        await user.see("cut.png cannot be read as an image")
        assert user.typed == "And @cut.png too"
