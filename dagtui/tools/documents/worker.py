"""The program that `reader.py` starts. It is the only process that loads the libraries for documents.

A request is a line with a length, then that many bytes. A reply is a line of JSON. The program ends with its
input, so it does not outlive dagtui by more than one document.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress

from dagtui.errors import DagtuiError
from dagtui.tools.documents.formats import MOST_MEMORY, MOST_SECONDS, PDF, Document


def convert(data: bytes) -> Document:
    """A `DagtuiError` from here has a cause that follows the file's name, as in "is protected"."""
    if PDF in data[:1024] and not data.startswith(b"PK"):
        from dagtui.tools.documents.pdf import read_pdf

        return read_pdf(data)
    from dagtui.tools.documents.office import read_office_file

    return read_office_file(data)


def _reply(data: bytes) -> dict[str, object] | None:
    try:
        document = convert(data)
    except DagtuiError as error:
        return {"refused": error.cause, "cure": error.cure}
    except MemoryError:
        return None
    except Exception as error:  # A damaged file can raise nearly anything.
        return {"damaged": str(error)[:300] or type(error).__name__}
    return {"text": document.text, "notes": document.notes}


def main() -> None:
    for limit, most in ((resource.RLIMIT_DATA, MOST_MEMORY), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # The limit is already lower.
            resource.setrlimit(limit, (most, most))
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    while length := sys.stdin.buffer.readline():
        signal.alarm(2 * MOST_SECONDS)  # This ends a parse whose reader was killed.
        print(json.dumps(_reply(sys.stdin.buffer.read(int(length)))), file=replies, flush=True)
        signal.alarm(0)


if __name__ == "__main__":
    main()
