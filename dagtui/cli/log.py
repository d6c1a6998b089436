"""The log file, which takes whatever libraries would otherwise print over the screen."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from dagtui.redaction import redact
from dagtui.settings.folders import Folders


class _WithoutKeys(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_log(folders: Folders) -> None:
    # A log that cannot be written stops nothing: the history names the folder's fault.
    logging.raiseExceptions = False
    with suppress(OSError):
        folders.data.mkdir(parents=True, exist_ok=True, mode=0o700)
    handler = RotatingFileHandler(
        folders.log_file, maxBytes=2_000_000, backupCount=1, encoding="utf-8", errors="replace", delay=True
    )
    handler.setFormatter(_WithoutKeys("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
