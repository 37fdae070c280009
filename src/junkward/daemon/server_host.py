"""Start and stop a server in this process, as the settings require."""

import logging
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from junkward.storage.health import Health, HealthFile
from junkward.util.errors import JunkwardError, describe_error

log = logging.getLogger(__name__)


class Closable(Protocol):
    def close(self) -> object: ...


Server = TypeVar("Server", bound=Closable)
Options = TypeVar("Options")


class ServerHost(Generic[Server, Options]):
    def __init__(self, create_server: Callable[[Options], Server], health: HealthFile) -> None:
        self.server: Server | None = None
        self._create_server, self._health = create_server, health
        self._options: Options | None = None
        self._error_message: str | None = None

    def start_server(self, options: Options) -> None:
        self.server, self._options = self._create_server(options), options

    def stop_server(self) -> None:
        if self.server:
            self.server.close()
        self.server = None

    def apply_settings(self, options: Options | None) -> None:
        """None stops the server. An address in use is reported, and the next call retries it."""
        if self._options != options:
            self.stop_server()
        if self.server or options is None:
            return
        error_message = ""
        try:
            self.start_server(options)
        except (JunkwardError, OSError) as error:
            error_message = describe_error(error)
        if error_message != self._error_message:
            self._error_message = error_message
            self._health.write_health(Health(error_message))
            if error_message:
                log.error("%s", error_message)
