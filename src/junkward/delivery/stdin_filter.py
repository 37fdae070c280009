"""Copy one message from a stream to another with its verdict, whatever else fails."""

import re
import socket
from contextlib import suppress
from io import BytesIO
from itertools import chain
from typing import IO

from junkward.config.paths import Paths
from junkward.delivery import marking
from junkward.domain.points import NOT_READY, DeliveryVerdict, Symbol
from junkward.util.errors import JunkwardError, describe_error

SERVER_TIMEOUT_SECONDS = 10
_RESPONSE = re.compile(r"SPAMD/\S+ 0 .*\nSpam: \w+ ; (-?[\d.]+) / .*?\r\n\r\n([\w,]*)", re.DOTALL)


def filter_message(source: IO[bytes], target: IO[bytes], account_name: str | None) -> str:
    """Return why the message is unmarked, or "" if it is marked."""
    error_message = ""
    prefix = source.read(marking.MAX_CLASSIFIED_BYTES)
    prefix += source.readline(marking.CHUNK_BYTES)
    streams = (BytesIO(prefix), source)
    try:
        verdict = _classify_message(prefix, account_name)
    except Exception as error:  # no error may lose the message
        error_message = f"The message is delivered unmarked. {describe_error(error)}"
        target.writelines(marking.read_chunks(*streams))
    else:
        header = marking.mark_header(marking.format_headers(verdict, has_ham_flag=True), *streams)
        target.writelines(chain(header, marking.read_chunks(*streams)))
    target.flush()
    return error_message


def _classify_message(raw: bytes, account_name: str | None) -> DeliveryVerdict:
    if not raw.strip():
        raise JunkwardError("It is empty.")
    paths = Paths.from_environment()
    if account_name is not None:
        from junkward.config.loading import load_settings

        load_settings(paths.config_file).select_accounts(account_name)  # it must exist
    verdict = _request_verdict(paths, raw, account_name) or _compute_verdict(
        paths, raw, account_name
    )
    if not verdict.is_model_ready:
        raise JunkwardError(NOT_READY.description)
    return verdict


def _request_verdict(paths: Paths, raw: bytes, account_name: str | None) -> DeliveryVerdict | None:
    """Return None unless a running server gives one."""
    user_line = f"User: {account_name}\r\n" if account_name else ""
    header = f"SYMBOLS SPAMC/1.5\r\n{user_line}Content-length: {len(raw)}\r\n\r\n"
    if not hasattr(socket, "AF_UNIX"):
        return None
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(SERVER_TIMEOUT_SECONDS)
        connection.connect(str(paths.socket_path))
        connection.sendall(header.encode() + raw)
        with connection.makefile("rb") as response:
            match = _RESPONSE.fullmatch(response.read(marking.CHUNK_BYTES).decode("latin-1"))
        if match:
            symbols = [Symbol(name) for name in match[2].split(",") if name]
            return DeliveryVerdict(float(match[1]), symbols)
    return None


def _compute_verdict(paths: Paths, raw: bytes, account_name: str | None) -> DeliveryVerdict:
    from junkward.config.loading import load_settings
    from junkward.filtering.model_cache import ModelCache
    from junkward.services.delivery import DeliveryService
    from junkward.storage.database import Database

    settings, database = (
        load_settings(paths.config_file),
        Database(paths.state_directory, create=False),
    )
    service = DeliveryService(
        settings, lambda account: ModelCache(database, account.model_name), account_name
    )
    return service.classify_message(raw)
