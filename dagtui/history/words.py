"""What a search looks through: a text's distinct words, in one letter case and one Unicode form.

A query's words are found anywhere inside these. That is what Korean needs, where particles are attached
and most words are shorter than the three letters that SQLite's full-text index asks for.
"""

import unicodedata

from dagtui.errors import UsageError

MAX_QUERY_WORDS = 200


def words_of(*texts: str) -> bytes:
    return merged(*(unicodedata.normalize("NFC", text.casefold()).encode(errors="replace") for text in texts))


def merged(*words: bytes) -> bytes:
    return b" ".join(dict.fromkeys(b" ".join(words).split()))


def terms_of(query: str) -> list[bytes]:
    terms = words_of(query).split()
    if len(terms) > MAX_QUERY_WORDS:
        raise UsageError(f"A search is limited to {MAX_QUERY_WORDS} words.", "Give only the rarest ones.")
    return terms
