"""The language that a run writes in."""

import re

KOREAN = "Korean"
_NAMES_OF_KOREAN = ("ko", "ko-kr", "ko_kr", "korean", "한국어")
_QUOTED = re.compile(r'```.*?```|`[^`\n]*`|"[^"\n]*"', re.DOTALL)
_KOREAN_WORD = re.compile(r"(?<!\S)\S*[가-힣]\W*(?!\S)")
_LATIN_WORD = re.compile(r"(?<!\S)[A-Za-z']+[,.:;?!]*(?!\S)")
_LOOKED_AT = 2000  # characters at each end of a goal: what lies between is pasted text


def language_of(goal: str, setting: str | None) -> str:
    """Name the language for a prompt. Small models follow its name better than "the goal's"."""
    if setting:
        return KOREAN if setting.lower() in _NAMES_OF_KOREAN else setting
    ends = goal if len(goal) <= 2 * _LOOKED_AT else f"{goal[:_LOOKED_AT]}\n{goal[-_LOOKED_AT:]}"
    # Words are counted, as an English goal may quote Korean, and a Korean one is full of English names.
    prose = _QUOTED.sub(" ", ends)
    korean, latin = len(_KOREAN_WORD.findall(prose)), len(_LATIN_WORD.findall(prose))
    return KOREAN if korean and korean >= latin else "the language of the goal"
