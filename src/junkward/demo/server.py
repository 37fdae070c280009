"""pymap on loopback, in a thread of this process, with its mail in memory."""

import asyncio
import secrets
import threading
from argparse import Namespace
from concurrent.futures import Future
from contextlib import suppress
from typing import Self

from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer
from pysasl.hashing import BuiltinHash


class EmbeddedServer:
    def __init__(self, user: str) -> None:
        self.user, self.password, self.port = user, secrets.token_hex(16), 0
        self._started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()
        self._thread = threading.Thread(target=self._run_event_loop, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._started.result()
        return self

    def __exit__(self, *_: object) -> None:
        loop, stop_event = self._started.result()
        loop.call_soon_threadsafe(stop_event.set)
        self._thread.join(5)

    def _run_event_loop(self) -> None:
        try:
            asyncio.run(self._serve_until_stopped())
        except Exception as error:
            self._started.set_exception(error)

    async def _serve_until_stopped(self) -> None:
        arguments = Namespace(
            host="127.0.0.1",
            port=0,
            debug=False,
            cert=None,
            key=None,
            tls=False,
            proxy_protocol=None,
            demo_data=False,
            demo_user=self.user,
            demo_password=self.password,
        )
        # The password is random and lives for seconds, so slow hashing would protect nothing.
        backend, config = await DictBackend.init(arguments, hash_context=BuiltinHash(rounds=1))
        imap = IMAPServer(backend.login, config)

        async def handle_connection(
            reader: asyncio.StreamReader, writer: asyncio.StreamWriter
        ) -> None:
            with suppress(asyncio.CancelledError):
                await imap(reader, writer, SocketInfoLocal(writer.transport))

        server = await asyncio.start_server(handle_connection, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        stop_event = asyncio.Event()
        self._started.set_result((asyncio.get_running_loop(), stop_event))
        await stop_event.wait()
        server.close()
