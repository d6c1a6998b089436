"""The search index. It keeps each run's distinct words, and finds a query's words anywhere inside them.

Korean needs that, because particles are attached to words. SQLite's own trigram tokenizer will not do, as
most Korean words are shorter than the three letters that it needs. So the index is given every piece of one
to three bytes of each word.

The index only narrows down the rows of `words` that are then scanned. A run's rows are indexed when it ends,
and until then they are always scanned.
"""

import sqlite3
import unicodedata

from dagtui.errors import UsageError

MAX_QUERY_WORDS = 200
_PIECE_BYTES = 3
_PIECES_TO_LOOK_UP = 16

# A unary `+` keeps SQLite from using the index on that column. `History` defines the SQL function.
_RUN_HAS_WORD = """(
    EXISTS (SELECT 1 FROM words INDEXED BY words_by_run WHERE run = runs.key
        AND (NOT in_index OR +words.key IN (SELECT rowid FROM pieces(?))) AND instr(words, ?))
    AND NOT EXISTS (SELECT 1 FROM turns WHERE turns.key = runs.key
        AND follow_ups != '[]' AND is_only_in_refused_follow_up(runs.id, follow_ups, ?))
    OR +conversation IN (SELECT id FROM conversations WHERE instr(words, ?)))"""


def words_of(*texts: str) -> bytes:
    """Give the distinct words, in one letter case and one Unicode form."""
    words = unicodedata.normalize("NFC", " ".join(texts).casefold()).split()
    return " ".join(dict.fromkeys(words)).encode(errors="replace")


def matching_runs(query: str) -> tuple[str, list[str | bytes]]:
    """Give an SQL condition on the table `runs` that selects the matching runs, and its parameters.

    Each word of the query must be in the run's goal, follow-ups, results or answers, or in the name that the
    user gave its conversation.
    """
    terms = words_of(query).split()
    if len(terms) > MAX_QUERY_WORDS:
        raise UsageError(f"A search is limited to {MAX_QUERY_WORDS} words.", "Give only the rarest ones.")
    parameters: list[str | bytes] = []
    for term in terms:
        starts = range(max(1, len(term) - _PIECE_BYTES + 1))[:_PIECES_TO_LOOK_UP]
        parameters += " ".join(term[at : at + _PIECE_BYTES].hex() for at in starts), term, term, term
    return " AND ".join([_RUN_HAS_WORD] * len(terms)) or "1", parameters


def add(db: sqlite3.Connection, run: int, *texts: str) -> None:
    if words := words_of(*texts):
        db.execute("INSERT INTO words (run, in_index, words) VALUES (?, 0, ?)", (run, words))


def index(db: sqlite3.Connection, run: int) -> None:
    """Make the words of an attempt that has ended into one row, and index it."""
    rows = db.execute("SELECT words FROM words WHERE run = ? AND in_index = 0", (run,))
    words = words_of(*(words.decode() for (words,) in rows))
    db.execute("DELETE FROM words WHERE run = ? AND in_index = 0", (run,))
    key = db.execute("INSERT INTO words (run, in_index, words) VALUES (?, 1, ?)", (run, words)).lastrowid
    db.execute("INSERT INTO pieces (rowid, hex) VALUES (?, ?)", (key, _pieces(words)))


def unindex(db: sqlite3.Connection, conversation: str) -> None:
    rows = db.execute(
        "SELECT words.key, words FROM words JOIN runs ON runs.key = run WHERE in_index AND conversation = ?",
        (conversation,),
    )
    for key, words in rows.fetchall():
        db.execute("INSERT INTO pieces (pieces, rowid, hex) VALUES ('delete', ?, ?)", (key, _pieces(words)))
    # FTS5 only marks entries as deleted, and keeps their text until the index is optimized.
    db.execute("INSERT INTO pieces (pieces) VALUES ('optimize')")


def _pieces(words: bytes) -> str:
    """Give the pieces to index, in hexadecimal, so that FTS5 gives no character a special meaning."""
    longest = {word[at : at + _PIECE_BYTES] for word in words.split() for at in range(len(word))}
    pairs = {piece[:2] for piece in longest}
    return " ".join(map(bytes.hex, longest | pairs | {pair[:1] for pair in pairs}))
