"""Open the user's settings and store for a command."""

from typing import TYPE_CHECKING

from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.config.settings import Settings
from junkward.storage.database import Database

if TYPE_CHECKING:
    from junkward.services.application import Application


def open_store(*, create: bool = False) -> tuple[Database, Settings]:
    paths = Paths.from_environment()
    settings = load_settings(paths.config_file)
    return Database(paths.state_directory, create=create), settings


def open_application(*, require_account: bool = True) -> "Application":
    paths = Paths.from_environment()
    settings = load_settings(paths.config_file, require_account=require_account)
    from junkward.services.application import Application

    return Application(paths, settings)
