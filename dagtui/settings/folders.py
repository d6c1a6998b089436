"""Where dagtui keeps its files."""

import os
from pathlib import Path

from msgspec import Struct


class Folders(Struct, frozen=True):
    config: Path
    data: Path
    cache: Path

    @classmethod
    def at(cls, home: Path) -> "Folders":
        return cls(home, home, home)

    @classmethod
    def locate(cls) -> "Folders":
        """Give the platform's folders, or `DAGTUI_HOME` for all of them."""
        if home := os.environ.get("DAGTUI_HOME"):
            return cls.at(Path(home).expanduser().resolve())
        from platformdirs import PlatformDirs

        platform = PlatformDirs("dagtui", appauthor=False)
        return cls(platform.user_config_path, platform.user_data_path, platform.user_cache_path)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def saved_file(self) -> Path:
        return self.config / "saved.toml"

    @property
    def themes(self) -> Path:
        return self.config / "themes"

    @property
    def plans(self) -> Path:
        return self.config / "plans"

    @property
    def history_file(self) -> Path:
        return self.data / "history.db"

    @property
    def result_cache(self) -> Path:
        return self.data / "cache.db"

    @property
    def log_file(self) -> Path:
        return self.data / "dagtui.log"

    @property
    def snapshots(self) -> Path:
        """The folder that holds a git repository of dagtui's own for each workspace."""
        return self.data / "snapshots"

    @property
    def sandbox(self) -> Path:
        """The folder that holds the caches and the temporary files of confined commands."""
        return self.cache / "sandbox"

    def backups(self, conversation: str) -> Path:
        """Give the folder that holds what files contained before this conversation changed them."""
        return self.data / "backups" / conversation
