"""Read the statuses and the UIDs of many mailboxes in a few round trips.

Whatever fails in a pipeline is read again by itself, where its error or its fallback applies.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from junkward.domain.mailboxes import Mailbox, MailboxStatus, Role
from junkward.imap import responses
from junkward.imap.client import ImapClient, Request, Response
from junkward.imap.errors import CommandRejectedError

_YAHOO_MESSAGE_LIMIT = 1000
_STATUS_ITEMS = b"MESSAGES UIDNEXT UIDVALIDITY"


class SnapshotQuery(NamedTuple):
    """What a scan of the mailbox will probably need. 0 omits an item."""

    name: str
    first_uid: int = 0  # the UIDs from this one on
    first_sequence_number: int = 0  # or else those from this message on
    changed_since: tuple[int, int] = (0, 0)  # the modseq and the lowest UID
    preview_count: int = 0  # the size and date of the messages among this many UIDs
    first_preview_uid: int = 0

    def create_requests(self) -> list[Request]:
        lines = []
        if self.first_uid or self.first_sequence_number:
            start = f"UID {self.first_uid}" if self.first_uid else self.first_sequence_number
            lines.append(f"UID SEARCH {start}:*".encode())
        if self.preview_count:
            bounds = (self.first_preview_uid, self.first_preview_uid + self.preview_count - 1)
            lines.append(b"UID FETCH %d:%d (RFC822.SIZE INTERNALDATE)" % bounds)
        requests = [Request(self.name, lines, must_reselect=True)]
        if self.changed_since[0]:  # a separate request, because two searches' results would merge
            line = f"UID SEARCH {_format_changed_criteria(*self.changed_since)}".encode()
            requests.append(Request(self.name, [line]))
        return requests


class Preview(NamedTuple):
    size: int
    received_at: float


class Snapshot:
    """Answers from the responses to `query`, and asks the server for whatever they lack."""

    def __init__(self, client: ImapClient, query: SnapshotQuery, results: list[Response]) -> None:
        self._client, self._query, first = client, query, results[0]
        self._status = None if first.error else first.status
        self._uids: list[int] | None = None
        self._changed_uids: list[int] | None = None
        self.previews = {
            uid: parse_preview(data)
            for uid, data in responses.parse_fetch_response(first.get_lines("FETCH")).items()
            if b"RFC822.SIZE" in data
        }
        if first.commands and first.commands[0].name == "SEARCH":
            self._uids = self._parse_search(first)
        if results[1:] and results[1].status.uidvalidity == first.status.uidvalidity:
            self._changed_uids = self._parse_search(results[1])

    def get_status(self, listed: MailboxStatus | None = None) -> MailboxStatus:
        """Courier reports UIDNEXT only in STATUS, which gave `listed`."""
        status = self._status
        if status and listed and listed.uidvalidity == status.uidvalidity:
            status = status._replace(uidnext=max(status.uidnext, listed.uidnext))
        if not (status and status.uidnext):
            status, self._uids = self._client.examine_mailbox(self._query.name), None
            self._changed_uids = None
        self._status = status
        return status

    def find_newest_uids(self, first_uid: int, limit: int) -> list[int]:
        status = self.get_status()
        count, last_uid = status.message_count, status.uidnext - 1
        if self._uids is not None and first_uid >= self._query.first_uid:
            return [uid for uid in self._uids if first_uid <= uid <= last_uid][-limit:]
        if min(count, last_uid - first_uid + 1) > limit:
            self._select_mailbox()
            first_uid = max([first_uid, *self._client.search_uids(str(count - limit + 1))[:1]])
        return self._search_range(first_uid, last_uid)

    def find_uids(self, first: int, last: int) -> list[int]:
        if self._uids is not None and 0 < self._query.first_uid <= first:
            return [uid for uid in self._uids if first <= uid <= last]
        return self._search_range(first, last)

    def find_changed_uids(self, since_modseq: int, min_uid: int) -> list[int] | None:
        """Return None if the server refuses."""
        if not self.get_status().message_count:
            return []
        if self._changed_uids is not None and self._query.changed_since == (since_modseq, min_uid):
            return self._changed_uids
        self._select_mailbox()
        with self._client.use_extension("CONDSTORE"):
            return self._client.search_uids(_format_changed_criteria(since_modseq, min_uid))
        return None

    def _parse_search(self, response: Response) -> list[int] | None:
        if response.error or response.commands[0].status != "OK":
            return None
        uids = responses.parse_search_response(response.get_lines("SEARCH"))
        return None if self._may_be_truncated(uids) else uids

    def _search_range(self, first: int, last: int) -> list[int]:
        if first > last or not self.get_status().message_count:
            return []
        self._select_mailbox()
        try:
            uids = self._client.search_uids(f"UID {first}:{last}")
        except CommandRejectedError:
            # Proton Bridge rejects a search in a mailbox that has become empty.
            if self._client.examine_mailbox(self._query.name).message_count:
                raise
            return []
        if first < last and self._may_be_truncated(uids):
            middle = min(last - 1, max(first, uids[len(uids) // 2]))
            return self._search_range(first, middle) + self._search_range(middle + 1, last)
        return [uid for uid in uids if first <= uid <= last]

    def _may_be_truncated(self, uids: list[int]) -> bool:
        """Yahoo truncates a result at its limit and still responds OK."""
        return bool(uids) and len(uids) in {
            _YAHOO_MESSAGE_LIMIT,
            *self._client.get_message_limits(),
        }

    def _select_mailbox(self) -> None:
        self._client.select_mailbox(Mailbox(0, self._query.name, Role.USER, self.get_status()))


def read_snapshots(client: ImapClient, queries: Sequence[SnapshotQuery]) -> list[Snapshot]:
    requests = [query.create_requests() for query in queries]
    results = iter(list(client.execute_requests(item for group in requests for item in group)))
    return [
        Snapshot(client, query, [next(results) for _ in group])
        for query, group in zip(queries, requests, strict=True)
    ]


def read_inbox_and_statuses(
    client: ImapClient, inbox_query: SnapshotQuery, names: Sequence[str]
) -> tuple[Snapshot, dict[str, MailboxStatus]]:
    """The Inbox is selected, because STATUS can be stale for a selected mailbox.

    A mailbox is omitted if it needs `read_status`.
    """
    inbox_requests = inbox_query.create_requests()
    has_modseq = client.has_capability("CONDSTORE")
    status_requests = [Request(None, [_format_status(client, name, has_modseq)]) for name in names]
    results = list(client.execute_requests([*inbox_requests, *status_requests]))
    by_encoded_name = responses.parse_status_responses(
        line for response in results for line in response.get_lines("STATUS")
    )
    statuses = {
        name: client.remove_unusable_modseq(status)
        for name in names
        if (status := by_encoded_name.get(client.encode_name(name))) and status.uidnext
    }
    return Snapshot(client, inbox_query, results[: len(inbox_requests)]), statuses


def read_status(client: ImapClient, name: str) -> MailboxStatus:
    def request_status(has_modseq: bool) -> MailboxStatus | None:
        with suppress(CommandRejectedError):
            line = _format_status(client, name, has_modseq)
            lines = client.execute_command(line, f"report the status of {name}").untagged
            statuses = responses.parse_status_responses(lines.get("STATUS", ()))
            return next(reversed(statuses.values()), MailboxStatus())
        return None

    if client.has_capability("CONDSTORE") and (status := request_status(True)) and status.uidnext:
        return status
    if status := request_status(False):
        client.disable_capability("CONDSTORE")
        if status.uidnext:
            return client.remove_unusable_modseq(status)
    return client.examine_mailbox(name)


def parse_preview(data: dict[bytes, bytes]) -> Preview:
    size = responses.parse_number(data.get(b"RFC822.SIZE"))
    return Preview(size, responses.parse_timestamp(data.get(b"INTERNALDATE", b"")))


def _format_status(client: ImapClient, name: str, has_modseq: bool) -> bytes:
    items = _STATUS_ITEMS + (b" HIGHESTMODSEQ" if has_modseq else b"")
    return b"STATUS %s (%s)" % (client.quote_name(name), items)


def _format_changed_criteria(since_modseq: int, min_uid: int) -> str:
    return f"UID {min_uid}:* MODSEQ {since_modseq + 1}"
