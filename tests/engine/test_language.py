import pytest

from dagtui.engine.prompts.language import language_of
from tests.support.scripted import plan, step


@pytest.mark.parametrize(
    ("goal", "korean"),
    [
        ("보고서를 요약해 줘", True),
        ("README.md와 docs/app.md를 비교해줘.", True),
        ("pytest 돌려줘", True),
        ("이 오류를 고쳐줘\n```\nthe server did not answer in time\n```", True),
        ("Summarise the report", False),
        ("Fix the typo in 보고서.txt", False),
        ('Translate "오늘 날씨가 정말 좋네요"', False),
        ("What does 안녕하세요 mean?", False),
        ("12 + 30", False),
    ],
)
def test_a_goal_is_korean_when_most_of_its_own_words_are(goal, korean):
    assert (language_of(goal, None) == "Korean") == korean


@pytest.mark.parametrize(
    ("goal", "setting", "named"),
    [("둘을 비교해 줘", None, "Korean"), ("둘을 비교해 줘", "French", "French"), ("Compare", "KO", "Korean")],
)
async def test_every_call_names_the_language(trial, goal, setting, named):
    t = trial({"plan": plan(step("a"), step("b"))}, {"run.language": setting} if setting else {})
    await t.run(goal)
    assert [call for call in ("plan", "step:a", "analysis", "answer") if named not in t.prompt(call)] == []
    assert ("한국어로" in t.prompt("plan")) == (named == "Korean")
