"""Set keywords on messages of the selected mailbox, and move them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from junkward.domain.flags import KEYWORD_NAMES
from junkward.imap.client import ImapClient, Request
from junkward.imap.responses import FetchResponse, parse_fetch_response, parse_flags, parse_number
from junkward.imap.uids import batch_uids, format_uid_set, parse_uid_set


class Copies(NamedTuple):
    """Yahoo pairs the UIDs of a batch wrongly in COPYUID, so these are in no known order."""

    uidvalidity: int = 0
    uids: Sequence[int] = ()


def set_keyword(
    client: ImapClient, uids: Iterable[int], keyword: str, *, is_set: bool = True
) -> None:
    if client.supports_keyword(keyword):
        for batch in batch_uids(uids):
            line = _format_store(batch, KEYWORD_NAMES[keyword], is_set=is_set)
            client.execute_command(line, "set a keyword")


def claim_messages(client: ImapClient, uids: Sequence[int], keyword: str) -> set[int]:
    """Return the UIDs that already have `keyword`. CONDSTORE sets it on the rest atomically."""

    def fetch_items(items: bytes) -> FetchResponse:
        line = b"UID FETCH %s (%s)" % (format_uid_set(uids), items)
        lines = client.execute_command(line, "send flags").untagged.get("FETCH", ())
        return {uid: data for uid, data in parse_fetch_response(lines).items() if uid in uids}

    if not uids or not client.supports_keyword(keyword):
        return set()
    fetched: FetchResponse = {}
    with client.use_extension("CONDSTORE") as is_advertised:
        fetched = fetch_items(b"FLAGS MODSEQ") if is_advertised else {}
    fetched = fetched or fetch_items(b"FLAGS")
    claimed = {u for u, data in fetched.items() if keyword in parse_flags(data.get(b"FLAGS", b""))}
    if modseq := max((parse_number(data.get(b"MODSEQ")) for data in fetched.values()), default=0):
        for batch in batch_uids(fetched.keys() - claimed):
            with client.use_extension("CONDSTORE"):
                line = _format_store(batch, KEYWORD_NAMES[keyword], unchanged_since=modseq)
                modified = client.execute_command(line, "set a keyword").untagged.get(
                    "MODIFIED", ()
                )
                claimed.update(*map(parse_uid_set, filter(None, modified)))
    return claimed.intersection(uids)


def move_or_copy_messages(
    client: ImapClient, uids: Sequence[int], target: str, markers: Sequence[str]
) -> Copies:
    """Set `markers` if the server permits, and send MOVE, or COPY without it."""
    names = " ".join(KEYWORD_NAMES[marker] for marker in markers if client.supports_keyword(marker))
    verb = b"MOVE" if client.has_capability("MOVE") else b"COPY"
    lines = [_format_store(uids, names)] if names else []
    lines.append(b"UID %s %s %s" % (verb, format_uid_set(uids), client.quote_name(target)))
    (response,) = client.execute_requests([Request(None, lines)])
    client.check_command(response.commands[-1], f"move mail to {target}")
    for code in response.get_lines("COPYUID")[-1:]:
        if isinstance(code, bytes) and (match := re.fullmatch(rb"(\d{1,10}) (\S+) (\S+)", code)):
            sources, copies = parse_uid_set(match[2]), parse_uid_set(match[3])
            if set(sources) == set(uids) and len(set(copies)) == len(uids):
                return Copies(int(match[1]), copies)
    return Copies()


def remove_copied_messages(client: ImapClient, uids: Iterable[int]) -> None:
    """Remove sources whose copies are confirmed. Without UIDPLUS they are only flagged."""
    for batch in batch_uids(uids):
        client.execute_command(_format_store(batch, "\\Deleted"), "finish a move")
        with client.use_extension("UIDPLUS") as is_advertised:
            if is_advertised:
                client.execute_command(b"UID EXPUNGE " + format_uid_set(batch), "finish a move")


def _format_store(
    uids: Sequence[int], flags: str, *, is_set: bool = True, unchanged_since: int = 0
) -> bytes:
    condition = f"(UNCHANGEDSINCE {unchanged_since}) " if unchanged_since else ""
    change = f"{condition}{'+' if is_set else '-'}FLAGS.SILENT ({flags})"
    return b"UID STORE %s %s" % (format_uid_set(uids), change.encode())
