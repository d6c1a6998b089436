"""Storing a run's events, and reading them back.

The events are the record. The tables `runs`, `turns` and `words` are derived from them as they are stored.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from dagtui import events as ev
from dagtui.history import search_index
from dagtui.redaction import fill_in_keys
from dagtui.text import one_line

PACK_EVERY = 1000
TITLE_LENGTH = 120
_KEY_REFERENCES = "hidden_keys"
_REFUSAL = b'"type":"follow_up_refused"'


class LaterEvent(ev.Event, frozen=True, tag="later"):
    """An event of a type that only a later dagtui knows. It keeps its `seq`, so a resume numbers on."""

    line: str = ""


class _Stamp(msgspec.Struct):
    seq: int
    time: float


def append(db: sqlite3.Connection, run: str, events: Sequence[ev.Event]) -> bool:
    """Add a run's next events. Gives False, and adds nothing, if the run's start is not in the history."""
    events, lines = _encode(events)
    if isinstance(events[0], ev.RunStarted):
        _begin(db, run, events[0])
    row = db.execute("SELECT key, conversation FROM runs WHERE id = ?", (run,)).fetchone()
    if row is None:
        return False
    key, conversation = row
    db.execute("INSERT INTO events (run, packed, lines) VALUES (?, 0, ?)", (key, lines))
    search_index.add(db, key, *map(_searchable, events))
    for event in events:
        _summarise(db, key, conversation, event)
    # An undo stays unpacked, so that `History.undone_runs` can find it.
    packable = (event for event in events if not isinstance(event, ev.UndoEvent))
    if any(isinstance(event, ev.RunFinished) or event.seq % PACK_EVERY == 0 for event in packable):
        _pack_events(db, key)
    if any(isinstance(event, ev.RunFinished) for event in events):
        search_index.index(db, key)
    return True


def read(db: sqlite3.Connection, run: str, *, with_keys: bool = False) -> Iterator[ev.Event]:
    """Give a run's events. `with_keys` puts back the hidden keys that this process also has."""
    for lines in _stored_lines(db, run):
        yield from (_decode(line, with_keys) for line in lines.splitlines())


def standing_follow_ups(db: sqlite3.Connection, run: str, sent: str) -> tuple[str, ...]:
    """Give a run's follow-ups, without those that it refused. `sent` is its `turns.follow_ups`."""
    follow_ups = tuple(msgspec.json.decode(sent))
    if follow_ups and (events := _without_refused_follow_ups(db, run)):
        return tuple(event.text for event in events if isinstance(event, ev.FollowUp))
    return follow_ups


def is_only_in_refused_follow_up(db: sqlite3.Connection, run: str, sent: str, word: bytes) -> bool:
    """Say whether a search must pass over a run, although the index lists `word` for it."""
    if word not in search_index.words_of(*msgspec.json.decode(sent)):
        return False
    events = _without_refused_follow_ups(db, run)
    return bool(events) and word not in search_index.words_of(*map(_searchable, events))


def rename(db: sqlite3.Connection, conversation: str, title: str) -> None:
    """Name a conversation. With an empty title, it is named after its first goal again."""
    [(goal,)] = db.execute(
        "SELECT goal FROM runs WHERE conversation = ? ORDER BY key LIMIT 1", (conversation,)
    )
    title = one_line(title, TITLE_LENGTH)
    db.execute(
        "UPDATE conversations SET title = ?, words = ? WHERE id = ?",
        (title or one_line(goal, TITLE_LENGTH), search_index.words_of(title), conversation),
    )


def delete(db: sqlite3.Connection, conversation: str) -> None:
    search_index.unindex(db, conversation)
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))


def _stored_lines(db: sqlite3.Connection, run: str) -> Iterator[bytes]:
    rows = db.execute(
        "SELECT packed, lines FROM events WHERE run = (SELECT key FROM runs WHERE id = ?) ORDER BY key",
        (run,),
    )
    for packed, lines in rows.fetchall():
        yield zlib.decompress(lines) if packed else lines


def _without_refused_follow_ups(db: sqlite3.Connection, run: str) -> list[ev.Event]:
    """Give a run's events except its refused follow-ups, or an empty list if it refused none.

    The tables `turns` and `words` list every follow-up that was sent, and only the events say which were
    refused. Those are left out on reading, so that the histories that users already have need no migration.
    """
    events: list[ev.Event] = []
    try:
        if not any(_REFUSAL in lines for lines in _stored_lines(db, run)):
            return []
        for event in read(db, run):
            if isinstance(event, ev.FollowUpRefused):
                del events[max(at for at, each in enumerate(events) if isinstance(each, ev.FollowUp))]
            else:
                events.append(event)
    except (zlib.error, ValueError):
        # One damaged run must not stop a search or a conversation. Opening that run reports the damage.
        return []
    return events


def _decode(line: bytes, with_keys: bool) -> ev.Event:
    try:
        fields = msgspec.json.decode(line, type=dict[str, Any])
        references = fields.pop(_KEY_REFERENCES, None)
        return ev.from_fields(fill_in_keys(fields, references) if with_keys and references else fields)
    except msgspec.DecodeError:
        raise
    except ValueError:  # The line is valid JSON, but its type of event is unknown.
        stamp = msgspec.json.decode(line, type=_Stamp)
        return LaterEvent(line.decode(), seq=stamp.seq, time=stamp.time)


def _encode(events: Sequence[ev.Event]) -> tuple[Sequence[ev.Event], bytes]:
    """Give the events with their keys hidden, and the lines to store, which refer to those keys."""
    try:
        hidden = [ev.without_keys(event) for event in events]
        records = [
            msgspec.to_builtins(event) | {_KEY_REFERENCES: references} if references else event
            for event, references in hidden
        ]
        return [event for event, _ in hidden], msgspec.json.Encoder().encode_lines(records)
    except UnicodeEncodeError:
        # A lone surrogate, as in the name of a file that is not UTF-8, must not cost the run its events.
        texts = (json.dumps(msgspec.to_builtins(event), ensure_ascii=False) for event in events)
        return _encode([ev.from_json(text.encode(errors="replace")) for text in texts])


def _begin(db: sqlite3.Connection, run: str, start: ev.RunStarted) -> None:
    db.execute(
        "INSERT INTO conversations (id, workspace, time, title, words) VALUES (?, ?, ?, ?, x'')"
        " ON CONFLICT (id) DO UPDATE SET time = excluded.time",
        (start.conversation, start.workspace, start.time, one_line(start.goal, TITLE_LENGTH)),
    )
    db.execute(
        "INSERT INTO runs (id, conversation, workspace, time, status, goal) VALUES (?, ?, ?, ?, ?, ?)",
        (run, start.conversation, start.workspace, start.time, ev.RunStatus.RUNNING, start.goal),
    )
    db.execute("INSERT INTO turns (key) VALUES (last_insert_rowid())")


def _summarise(db: sqlite3.Connection, key: int, conversation: str, event: ev.Event) -> None:
    match event:
        case ev.FollowUp():
            db.execute(
                "UPDATE turns SET follow_ups = json_insert(follow_ups, '$[#]', json(?)) WHERE key = ?",
                (json.dumps(event.text, ensure_ascii=False), key),
            )
        case ev.RunResumed():
            _set_outcome(db, key, ev.RunStatus.RUNNING, "")
        case ev.RunFinished():
            _set_outcome(db, key, event.status, event.answer)
        case _:
            return
    db.execute("UPDATE conversations SET time = ? WHERE id = ?", (event.time, conversation))


def _set_outcome(db: sqlite3.Connection, key: int, status: ev.RunStatus, answer: str) -> None:
    db.execute("UPDATE runs SET status = ? WHERE key = ?", (status, key))
    db.execute("UPDATE turns SET answer = ? WHERE key = ?", (answer, key))


def _searchable(event: ev.Event) -> str:
    match event:
        case (
            ev.RunStarted(goal=text)
            | ev.FollowUp(text=text)
            | ev.StepCompleted(result=str(text))
            | ev.RunFinished(answer=text)
        ):
            return text
    return ""


def _pack_events(db: sqlite3.Connection, key: int) -> None:
    """Compress a run's loose rows into one. Streamed events are mostly field names, so they shrink well."""
    loose = db.execute("SELECT lines FROM events WHERE run = ? AND packed = 0 ORDER BY key", (key,))
    pack = zlib.compress(b"".join(lines for (lines,) in loose))
    db.execute("DELETE FROM events WHERE run = ? AND packed = 0", (key,))
    db.execute("INSERT INTO events (run, packed, lines) VALUES (?, 1, ?)", (key, pack))
