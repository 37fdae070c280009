"""The locations of the config file and the state directory."""

import os
from pathlib import Path
from typing import NamedTuple, Self

HOME_VARIABLE = "JUNKWARD_HOME"


class Paths(NamedTuple):
    config_file: Path
    state_directory: Path

    @property
    def socket_path(self) -> Path:
        return self.state_directory / "spamd.sock"

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        return cls(directory / "config.toml", directory)

    @classmethod
    def from_environment(cls) -> Self:
        if home := os.environ.get(HOME_VARIABLE):
            return cls.from_directory(Path(home).expanduser().absolute())
        import platformdirs

        config_file = platformdirs.user_config_path("junkward", appauthor=False) / "config.toml"
        return cls(config_file, platformdirs.user_data_path("junkward", appauthor=False))
