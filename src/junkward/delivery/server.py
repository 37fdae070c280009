"""The spamd server: its sockets, and the processes that accept connections on them."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from junkward.config.settings import ServerSettings
from junkward.delivery.connections import ConnectionAcceptor
from junkward.delivery.listeners import listen_on_path, listen_on_port
from junkward.delivery.worker_process import WorkerProcess
from junkward.services.application import Application
from junkward.util.errors import JunkwardError

log = logging.getLogger(__name__)


class SpamdServer:
    """It listens from its construction until `close`."""

    def __init__(
        self, application: Application, settings: ServerSettings, on_training: Callable[[], None]
    ) -> None:
        default_path = application.paths.socket_path
        with ExitStack() as stack:
            listeners = []
            if settings.port:
                listeners.append(stack.enter_context(listen_on_port(settings.host, settings.port)))
            if settings.socket_path or not listeners:
                path = settings.socket_path or default_path
                listeners.append(stack.enter_context(listen_on_path(path)))
            if settings.port or settings.socket_path not in (None, default_path):
                with suppress(JunkwardError):  # `filter` looks for a server there
                    listeners.append(stack.enter_context(listen_on_path(default_path)))
            self.worker = WorkerProcess(application, listeners, settings)
            stack.enter_context(closing(self.worker))
            acceptor = ConnectionAcceptor(
                application, listeners, settings, on_training, self.worker.record_request
            )
            stack.enter_context(closing(acceptor))
            self._resources = stack.pop_all()
        address = listeners[0].getsockname()
        text = address if isinstance(address, str) else f"{address[0]}:{address[1]}"
        log.info("Serving the spamd protocol on %s.", text)

    def close(self) -> None:
        self._resources.close()
