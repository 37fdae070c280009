"""Fetch headers and bodies in bounded batches, skipping any message that the server cannot send."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from more_itertools import constrained_batches

from junkward.domain.flags import Flags
from junkward.domain.mailboxes import Mailbox
from junkward.imap import partial_messages
from junkward.imap.client import MAX_PIPELINED_RESPONSE_BYTES, ImapClient, Request
from junkward.imap.errors import (
    CommandRejectedError,
    ConnectionLostError,
    ServerError,
    TransientServerError,
)
from junkward.imap.responses import ResponseLine, parse_fetch_response, parse_flags
from junkward.imap.snapshots import parse_preview
from junkward.imap.uids import batch_uids, format_uid_set
from junkward.mail.mime import MAX_HEADER_BYTES, MAX_PART_BYTES, truncate_at_line_end
from junkward.mail.provider_verdict import VERDICT_HEADERS
from junkward.util.durations import HOUR
from junkward.util.retry import process_with_bisection
from junkward.util.text import sanitize_text

log = logging.getLogger(__name__)

MAX_WHOLE_MESSAGE_BYTES = 256 << 10
MAX_BATCH_BYTES = 2 << 20
# After these numbers of failures a message is fetched alone, then skipped until they expire.
ISOLATION_FAILURE_COUNT, SKIP_FAILURE_COUNT, FAILURE_EXPIRY_SECONDS = 2, 4, HOUR

_MAX_BODY_BYTES = 2 * MAX_WHOLE_MESSAGE_BYTES  # Microsoft reports estimated sizes
_TYPICAL_HEADER_BYTES = 2000
_ID_ITEM_BY_CAPABILITY = {"X-GM-EXT-1": "X-GM-MSGID", "OBJECTID": "EMAILID"}
_SUMMARY_HEADERS = (
    "MESSAGE-ID FROM TO CC DATE SUBJECT RECEIVED LIST-ID AUTO-SUBMITTED AUTHENTICATION-RESULTS "
    + " ".join(VERDICT_HEADERS).upper()
)

MailboxErrorHandler = Callable[[Mailbox, ServerError], None]


class MessageSummary(NamedTuple):
    uid: int
    flags: Flags
    size: int
    received_at: float
    server_id: str
    header: bytes


class FetchedBody(NamedTuple):
    mailbox_name: str
    uid: int
    raw: bytes


class FetchRequest(NamedTuple):
    """The UIDs of one command."""

    mailbox: Mailbox
    uids: Sequence[int]
    items: Sequence[str]
    expected_bytes: int


class FetchResult(NamedTuple):
    request: FetchRequest
    lines: list[ResponseLine]

    def parse_items(self) -> Iterator[tuple[int, dict[bytes, bytes]]]:
        response = parse_fetch_response(self.lines)
        return ((uid, response[uid]) for uid in self.request.uids if uid in response)


class FetchFailures:
    """Counts each message's recent fetch failures, across connections."""

    def __init__(self) -> None:
        self._failures: defaultdict[str, dict[int, tuple[int, float]]] = defaultdict(dict)

    def get_counts(self, mailbox_name: str) -> dict[int, int]:
        failures, cutoff = self._failures[mailbox_name], time.monotonic() - FAILURE_EXPIRY_SECONDS
        for uid in [uid for uid, (_, failed_at) in failures.items() if failed_at < cutoff]:
            del failures[uid]
        return {uid: count for uid, (count, _) in failures.items()}

    def record_failure(self, mailbox_name: str, uids: Iterable[int]) -> None:
        counts, now = self.get_counts(mailbox_name), time.monotonic()
        self._failures[mailbox_name] |= {uid: (counts.get(uid, 0) + 1, now) for uid in uids}


class MessageFetcher:
    """A message that fails is omitted from the result."""

    def __init__(self, client: ImapClient, failures: FetchFailures) -> None:
        self.client, self.failures = client, failures

    def plan_fetch(
        self, mailbox: Mailbox, size_by_uid: Mapping[int, int], items: Sequence[str]
    ) -> list[FetchRequest]:
        """`size_by_uid` has the expected size of each message's response."""
        counts = self.failures.get_counts(mailbox.name)
        reliable = (uid for uid in size_by_uid if counts.get(uid, 0) < ISOLATION_FAILURE_COUNT)
        batches: list[Sequence[int]] = [
            batch
            for uids in batch_uids(reliable)
            for batch in constrained_batches(
                uids, MAX_BATCH_BYTES, get_len=size_by_uid.__getitem__, strict=False
            )
        ]
        batches += (
            [uid]
            for uid, count in counts.items()
            if uid in size_by_uid and ISOLATION_FAILURE_COUNT <= count < SKIP_FAILURE_COUNT
        )
        # After a failure each request fills the pipeline, so that the next failure has one suspect.
        min_bytes = MAX_PIPELINED_RESPONSE_BYTES if counts else 0
        return [
            FetchRequest(mailbox, batch, items, max(min_bytes, sum(size_by_uid[u] for u in batch)))
            for batch in batches
        ]

    def plan_summaries(
        self, mailbox: Mailbox, uids: Iterable[int], body_sizes: Mapping[int, int]
    ) -> list[FetchRequest]:
        """Also fetch the whole of each message in `body_sizes`."""
        items = ["FLAGS", "INTERNALDATE", "RFC822.SIZE"]
        items += [
            item
            for name, item in _ID_ITEM_BY_CAPABILITY.items()
            if self.client.has_capability(name)
        ][:1]
        items.append(f"BODY.PEEK[HEADER.FIELDS ({_SUMMARY_HEADERS})]<0.{MAX_HEADER_BYTES}>")
        header_sizes = {uid: _TYPICAL_HEADER_BYTES for uid in uids if uid not in body_sizes}
        return [
            *self.plan_fetch(mailbox, body_sizes, [*items, format_prefix_item(_MAX_BODY_BYTES)]),
            *self.plan_fetch(mailbox, header_sizes, items),
        ]

    def plan_message_ids(self, mailbox: Mailbox, uids: Iterable[int]) -> list[FetchRequest]:
        """The results are summaries without flags, whose only header is Message-ID."""
        header_item = f"BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]<0.{MAX_HEADER_BYTES}>"
        items = ["RFC822.SIZE", "INTERNALDATE", header_item]
        return self.plan_fetch(mailbox, dict.fromkeys(uids, _TYPICAL_HEADER_BYTES), items)

    def fetch_requests(
        self, requests: Sequence[FetchRequest], handle_error: MailboxErrorHandler | None = None
    ) -> Iterator[FetchResult]:
        """Yield a result for each request. `handle_error` gets each failed selection."""
        responses = self.client.execute_requests(
            Request(
                item.mailbox.name, [self._format_fetch(item.uids, item.items)], item.expected_bytes
            )
            for item in requests
        )
        for request in requests:
            with self._record_connection_loss(request.mailbox, request.uids):
                response = next(responses)
            if response.is_ok and response.status.uidvalidity == request.mailbox.status.uidvalidity:
                yield FetchResult(request, response.get_lines("FETCH"))
                continue
            try:
                self.client.select_mailbox(request.mailbox)
            except (CommandRejectedError, TransientServerError) as error:
                (handle_error or _log_mailbox_error)(request.mailbox, error)
                yield FetchResult(request, [])
            else:
                yield FetchResult(request, self._fetch_with_bisection(request))

    def fetch_prefix(self, mailbox: Mailbox, uid: int, max_bytes: int) -> bytes | None:
        requests = self.plan_fetch(mailbox, {uid: max_bytes}, [format_prefix_item(max_bytes)])
        for result in self.fetch_requests(requests):
            for _, data in result.parse_items():
                return get_prefix(data, max_bytes)
        return None

    def fetch_bodies(
        self, sizes_by_mailbox: Mapping[Mailbox, Mapping[int, int]]
    ) -> Iterator[FetchedBody]:
        """A large message lacks its attachments' content."""
        remaining = {mailbox: dict(sizes) for mailbox, sizes in sizes_by_mailbox.items()}
        for mailbox, uid, raw in self._fetch_partial_messages(sizes_by_mailbox):
            del remaining[mailbox][uid]
            yield FetchedBody(mailbox.name, uid, raw)
        requests = [
            request
            for mailbox, sizes in remaining.items()
            for request in self.plan_fetch(
                mailbox,
                {uid: min(size, _MAX_BODY_BYTES) for uid, size in sizes.items()},
                [format_prefix_item(_MAX_BODY_BYTES)],
            )
        ]
        for result in self.fetch_requests(requests):
            for uid, data in result.parse_items():
                if (body := get_prefix(data)) is not None:
                    yield FetchedBody(result.request.mailbox.name, uid, body)

    def _fetch_partial_messages(
        self, sizes_by_mailbox: Mapping[Mailbox, Mapping[int, int]]
    ) -> Iterator[tuple[Mailbox, int, bytes]]:
        requests = []
        for mailbox, sizes in sizes_by_mailbox.items():
            large_uids = (uid for uid, size in sizes.items() if size > MAX_WHOLE_MESSAGE_BYTES)
            structure_sizes = dict.fromkeys(large_uids, _TYPICAL_HEADER_BYTES)
            requests += self.plan_fetch(mailbox, structure_sizes, ["BODYSTRUCTURE"])
        groups: defaultdict[tuple[Mailbox, partial_messages.BodyPart], dict[int, int]]
        groups = defaultdict(dict)
        for request, lines in self.fetch_requests(requests):
            for uid, root in partial_messages.parse_structures(lines):
                if uid in request.uids:
                    size = min(sizes_by_mailbox[request.mailbox][uid], MAX_PART_BYTES)
                    groups[request.mailbox, root][uid] = size
        roots, requests = [], []
        for (mailbox, root), sizes in groups.items():
            limits = partial_messages.select_sections(root)
            items = [f"BODY.PEEK[{section}]<0.{max_bytes}>" for section, max_bytes in limits]
            requests += (planned := self.plan_fetch(mailbox, sizes, items))
            roots += [root] * len(planned)
        for root, result in zip(roots, self.fetch_requests(requests), strict=True):
            for uid, data in result.parse_items():
                if "HEADER" in (sections := _get_sections(data)):
                    raw = partial_messages.assemble_message(root, sections)
                    yield result.request.mailbox, uid, raw

    def _fetch_with_bisection(self, request: FetchRequest) -> list[ResponseLine]:
        lines: list[ResponseLine] = []

        def fetch_subset(uids: Sequence[int]) -> None:
            with self._record_connection_loss(request.mailbox, uids):
                lines.extend(self._fetch_with_fallback(uids, request.items))

        name = request.mailbox.name
        for uid, error in process_with_bisection(fetch_subset, request.uids, CommandRejectedError):
            self.failures.record_failure(name, [uid])
            log.warning(
                "Fetching UID %d in %s is retried later. %s", uid, sanitize_text(name), error
            )
        return lines

    def _fetch_with_fallback(self, uids: Sequence[int], items: Sequence[str]) -> list[ResponseLine]:
        """Omit the server id of an extension that is advertised but refused."""

        def fetch_lines(names: Sequence[str]) -> list[ResponseLine]:
            command = self.client.execute_command(self._format_fetch(uids, names), "send a message")
            return command.untagged.get("FETCH", [])

        for capability, item in _ID_ITEM_BY_CAPABILITY.items():
            if item in items and self.client.has_capability(capability):
                with suppress(CommandRejectedError):
                    return fetch_lines(items)
                lines = fetch_lines([name for name in items if name != item])
                self.client.disable_capability(capability)
                return lines
        return fetch_lines(items)

    def _format_fetch(self, uids: Sequence[int], items: Sequence[str]) -> bytes:
        refused = [
            item
            for name, item in _ID_ITEM_BY_CAPABILITY.items()
            if not self.client.has_capability(name)
        ]
        names = " ".join(item for item in items if item not in refused)
        return b"UID FETCH %s (%s)" % (format_uid_set(uids), names.encode())

    @contextmanager
    def _record_connection_loss(self, mailbox: Mailbox, uids: Sequence[int]) -> Iterator[None]:
        """One of `uids` may have caused it."""
        try:
            yield
        except TransientServerError as error:
            if error.retry_after_seconds:
                raise
            self.failures.record_failure(mailbox.name, uids)
            raise ConnectionLostError(str(error)) from error


def format_prefix_item(max_bytes: int) -> str:
    return f"BODY.PEEK[]<0.{max_bytes}>"


def get_prefix(data: Mapping[bytes, bytes], max_bytes: int = _MAX_BODY_BYTES) -> bytes | None:
    raw = data.get(b"BODY[")
    return raw and truncate_at_line_end(raw, max_bytes)


def parse_summary(uid: int, data: dict[bytes, bytes]) -> MessageSummary | None:
    if (header := data.get(b"BODY[HEADER.FIELDS")) is None:
        return None
    return MessageSummary(
        uid,
        parse_flags(data.get(b"FLAGS", b"")),
        *parse_preview(data),
        _format_server_id(data.get(b"EMAILID") or data.get(b"X-GM-MSGID") or b""),
        header,
    )


def _format_server_id(value: bytes) -> str:
    """The result is stored, so its form is frozen: a number, or the repr of the bytes."""
    if value.isdigit() and not value.startswith(b"0"):
        return value.decode()
    return repr(value) if value else ""


def _get_sections(data: Mapping[bytes, bytes]) -> dict[str, bytes]:
    return {
        key.removeprefix(b"BODY[").decode(): value
        for key, value in data.items()
        if key.startswith(b"BODY[")
    }


def _log_mailbox_error(_: Mailbox, error: ServerError) -> None:
    if not isinstance(error, CommandRejectedError):
        raise error
    log.warning("%s", error)
