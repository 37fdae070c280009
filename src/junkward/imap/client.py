"""One IMAP connection. It has no method that sets \\Seen or expunges a whole mailbox."""

import re
import socket
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.response_parser import parse_response

from junkward import __version__
from junkward.config.settings import Account
from junkward.domain.flags import KEYWORD_NAMES, NOT_JUNK, Flags
from junkward.domain.mailboxes import Mailbox, MailboxStatus
from junkward.imap import errors, responses
from junkward.imap.connection import Connection
from junkward.imap.idle import run_idle
from junkward.imap.pipeline import Command, Pipeline
from junkward.imap.responses import MailboxListEntry, ResponseLine
from junkward.util.text import sanitize_text

LOGOUT_TIMEOUT_SECONDS = 2
# The commands must fit in the socket's buffers, or both sides could block on sending.
MAX_PIPELINED_COMMAND_BYTES, MAX_PIPELINED_RESPONSE_BYTES = 32 << 10, 8 << 20


class Namespaces(NamedTuple):
    personal_prefix: str = ""
    shared_prefixes: tuple[str, ...] = ()


class Request(NamedTuple):
    """Commands for one mailbox, or for none. Only reads may name a mailbox that is not selected."""

    mailbox_name: str | None
    lines: Sequence[bytes] = ()
    expected_bytes: int = 0
    is_writable: bool = False
    must_reselect: bool = False


class Response(NamedTuple):
    request: Request
    status: MailboxStatus  # all zero if the selection failed
    error: errors.ServerError | None  # of the selection
    commands: list[Command]

    @property
    def is_ok(self) -> bool:
        return not self.error and all(command.status == "OK" for command in self.commands)

    def get_lines(self, name: str) -> list[ResponseLine]:
        return [line for command in self.commands for line in command.untagged.get(name, ())]


class _Selection(NamedTuple):
    name: str = ""
    status: MailboxStatus = MailboxStatus()
    is_writable: bool = False
    permanent_flags: Flags = frozenset()


class _SentRequest(NamedTuple):
    request: Request
    select_command: Command | None
    commands: list[Command]
    status: MailboxStatus  # of the selection that it reuses


class ImapClient:
    def __init__(self, account: Account) -> None:
        self.host = account.host
        self._selection, self._last_select_command = _Selection(), Command(b"")
        self._capabilities: frozenset[str] = frozenset()
        self._client = Connection(account)
        self._pipeline = Pipeline(self._client._imap)
        self.encode_name, self.quote_name = self._client.encode_name, self._client.quote_name

    def log_in(self, user: str, secret: str, *, is_token: bool) -> None:
        self._client.log_in(user, secret, is_token=is_token)
        # Many servers advertise more capabilities after login than before.
        lines = self.execute_command(b"CAPABILITY", "list its capabilities").untagged
        with self._translate_errors("list its capabilities"):
            capabilities = lines["CAPABILITY"][-1].upper()
            self._client._cached_capabilities = tuple(capabilities.split())
            self._capabilities = frozenset(capabilities.decode(errors="replace").split())
        with self.use_extension("ID") as is_advertised:
            if is_advertised:  # NetEase selects no mailbox without it
                line = f'ID ("name" "junkward" "version" "{__version__}")'
                self.execute_command(line.encode(), "identify the client")

    def has_capability(self, name: str) -> bool:
        return name in self._capabilities

    def disable_capability(self, name: str) -> None:
        """Stop using an extension that the server advertises but refuses."""
        self._capabilities -= {name}

    @contextmanager
    def use_extension(self, capability: str) -> Iterator[bool]:
        """Yield whether `capability` is advertised. A refusal disables it, and is suppressed."""
        try:
            yield self.has_capability(capability)
        except errors.CommandRejectedError:
            self.disable_capability(capability)

    def get_message_limits(self) -> set[int]:
        matches = (re.fullmatch(r"MESSAGELIMIT=(\d{1,9})", name) for name in self._capabilities)
        return {int(match[1]) for match in matches if match}

    def supports_keyword(self, keyword: str) -> bool:
        """Return True if the selected, writable mailbox stores `keyword` permanently."""
        return not self._selection.permanent_flags.isdisjoint(("\\*", keyword))

    def list_mailboxes(self) -> tuple[list[MailboxListEntry], Namespaces]:
        lines = [b'LIST "" "*"', b"NAMESPACE"][: 1 + self.has_capability("NAMESPACE")]
        (response,) = self.execute_requests([Request(None, lines)])
        self.check_command(response.commands[0], "list its mailboxes")
        entries = list(responses.parse_list_response(response.get_lines("LIST")))
        self._client.encoded_names = {entry.name: entry.encoded_name for entry in entries}
        with self.use_extension("NAMESPACE") as is_advertised:
            if is_advertised:
                with self._translate_errors("list its namespaces"):
                    response.commands[1].check_status()
                    return entries, _parse_namespaces(response.get_lines("NAMESPACE"))
        return entries, Namespaces()

    def create_mailbox(self, name: str) -> None:
        self.execute_command(b"CREATE " + self.quote_name(name), f"create {name}")
        with suppress(errors.CommandRejectedError):
            self.execute_command(b"SUBSCRIBE " + self.quote_name(name), f"subscribe to {name}")

    def examine_mailbox(self, name: str) -> MailboxStatus:
        """Select `name` read-only, even if it is already selected."""
        self._selection = _Selection()
        return self.select_by_name(name)

    def select_by_name(self, name: str, *, writable: bool = False) -> MailboxStatus:
        (response,) = self.execute_requests([Request(name, is_writable=writable)])
        if response.error:
            raise response.error
        if not (status := response.status).uidnext:  # Courier omits it
            last_uids = self.search_uids(str(status.message_count)) if status.message_count else []
            status = status._replace(uidnext=min(last_uids, default=0) + 1)
            self._selection = self._selection._replace(status=status)
        return status

    def select_mailbox(self, mailbox: Mailbox, *, writable: bool = False) -> None:
        """Select `mailbox`, and verify that its stored UIDs are still valid."""
        status = self.select_by_name(mailbox.name, writable=writable)
        if status.uidvalidity != mailbox.status.uidvalidity:
            raise errors.UidValidityChangedError(
                f"{self.host} changed the UIDVALIDITY of {sanitize_text(mailbox.name)}. Try again."
            )

    def search_uids(self, criteria: str) -> list[int]:
        command = self.execute_command(f"UID SEARCH {criteria}".encode(), "search")
        return responses.parse_search_response(command.untagged.get("SEARCH", ()))

    def execute_command(self, line: bytes, operation: str) -> Command:
        (response,) = self.execute_requests([Request(None, [line])])
        self.check_command(response.commands[0], operation)
        return response.commands[0]

    def check_command(self, command: Command, operation: str) -> None:
        with self._translate_errors(operation):
            command.check_status()

    def execute_requests(self, requests: Iterable[Request]) -> Iterator[Response]:
        """Yield the responses in order, while later requests are already in transit.

        The caller may send other commands between two responses.
        """
        sent: deque[_SentRequest] = deque()
        remaining, load = iter(requests), 0.0
        while True:
            commands: list[Command] = []
            # It is refilled in halves, so that the commands leave in few packets.
            max_load = 1 if load <= 0.5 else 0
            while (not sent or (load < max_load and self._pipeline.is_enabled)) and (
                request := next(remaining, None)
            ):
                sent.append(self._prepare_request(request, commands))
                load += _estimate_load(request)
            if not sent:
                return
            with self._translate_errors("respond"):
                if commands:
                    self._pipeline.submit_commands(commands)
                response = self._receive_response(sent.popleft())
            load -= _estimate_load(response.request)
            self._raise_if_throttled(response)
            yield response

    def upload_digest(self, mailbox_name: str, raw: bytes) -> None:
        self.select_by_name(mailbox_name, writable=True)
        keywords = [KEYWORD_NAMES[NOT_JUNK]] if self.supports_keyword(NOT_JUNK) else []
        with self._translate_errors("store the digest"):
            self._client.append(mailbox_name, raw, keywords)

    def wait_in_idle(self, wakeup_reader: socket.socket, timeout_seconds: float) -> None:
        with self._translate_errors("wait for mail"):
            self._pipeline.wait_until_idle()
            if not run_idle(self._client, wakeup_reader, timeout_seconds):
                self.disable_capability("IDLE")

    def close(self) -> None:
        with suppress(IMAPClient.Error, OSError):
            self._client.socket().settimeout(LOGOUT_TIMEOUT_SECONDS)
            self._client.logout()
        self.close_socket()

    def close_socket(self) -> None:
        self._client.close_socket()

    def remove_unusable_modseq(self, status: MailboxStatus) -> MailboxStatus:
        """Yahoo reports HIGHESTMODSEQ without CONDSTORE."""
        return status if self.has_capability("CONDSTORE") else status._replace(modseq=0)

    def _prepare_request(self, request: Request, unsent: list[Command]) -> _SentRequest:
        """Append its commands to `unsent`. A selection also separates two requests' responses."""
        name, selection, select_command = request.mailbox_name, self._selection, None
        is_selected = name == selection.name and (selection.is_writable or not request.is_writable)
        is_reusable = (
            is_selected and not (unsent or request.must_reselect) and self._pipeline.is_idle
        )
        if name is not None and not is_reusable:
            verb = b"SELECT " if request.is_writable else b"EXAMINE "
            unsent.append(select_command := Command(verb + self.quote_name(name)))
            self._selection, self._last_select_command = _Selection(), select_command
        unsent += (commands := list(map(Command, request.lines)))
        return _SentRequest(request, select_command, commands, selection.status)

    def _receive_response(self, sent: _SentRequest) -> Response:
        request, select_command, commands, status = sent
        for command in filter(None, [select_command, *commands[-1:]]):
            self._pipeline.wait_for(command)
        if select_command is None:
            return Response(request, status, None, commands)
        untagged = select_command.untagged
        try:
            with self._translate_errors(f"select {request.mailbox_name}"):
                select_command.check_status()
                if request.is_writable and "READ-ONLY" in untagged:
                    raise IMAPClient.Error("it is read-only")
        except errors.ServerError as error:
            return Response(request, MailboxStatus(), error, [])
        status = self.remove_unusable_modseq(responses.parse_select_response(untagged))
        if select_command is self._last_select_command:
            flags = responses.parse_flags(untagged.get("PERMANENTFLAGS", [None])[-1] or b"")
            self._selection = _Selection(
                request.mailbox_name or "", status, request.is_writable, flags
            )
        return Response(request, status, None, commands)

    def _raise_if_throttled(self, response: Response) -> None:
        """A caller retries other failures, but that would prolong this one."""
        try:
            if response.error:
                raise response.error
            for command in response.commands:
                self.check_command(command, "respond")
        except errors.ServerError as error:
            if isinstance(error, errors.TransientServerError) and error.retry_after_seconds:
                raise

    @contextmanager
    def _translate_errors(self, operation: str) -> Iterator[None]:
        try:
            yield
        except (IMAPClient.Error, OSError) as error:
            response = sanitize_text(str(error), 200)
            is_read_only = isinstance(error, IMAPClient.ReadOnlyError)
            default: errors.ServerError
            if isinstance(error, IMAPClient.AbortError | OSError) and not is_read_only:
                message = f"The connection to {self.host} was lost: {response}. Try again."
                default = errors.ConnectionLostError(message)
            else:
                message = f"{self.host} refused to {sanitize_text(operation)}: {response}"
                default = errors.CommandRejectedError(message)
            raise errors.classify_error(self.host, response, default) from error
        except responses.PARSE_ERRORS as error:
            raise errors.CommandRejectedError(
                f"{self.host} was asked to {sanitize_text(operation)}, and sent a response that "
                "cannot be parsed"
            ) from error


def _estimate_load(request: Request) -> float:
    """Return the fraction of the pipeline's limits that `request` takes."""
    command_bytes = len(request.mailbox_name or "") * 3 + sum(
        len(line) + 20 for line in request.lines
    )
    return max(
        (command_bytes + 20) / MAX_PIPELINED_COMMAND_BYTES,
        request.expected_bytes / MAX_PIPELINED_RESPONSE_BYTES,
    )


def _parse_namespaces(lines: list[Any]) -> Namespaces:
    personal, *others = (
        [responses.decode_mailbox_name(item[0]) for item in group or ()]
        for group in parse_response(lines)
    )
    shared_prefixes = (prefix for group in others for prefix in group if prefix)
    return Namespaces(personal[0] if personal else "", tuple(shared_prefixes))
