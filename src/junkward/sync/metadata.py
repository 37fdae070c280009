"""Reduce the headers of a message at a new location to what the store keeps."""

from typing import NamedTuple

from junkward.config.settings import Account
from junkward.domain.flags import Flags
from junkward.domain.mailboxes import Role
from junkward.domain.messages import MessageIdentity
from junkward.imap.fetch import MessageSummary
from junkward.mail.addresses import get_list_id, get_recipients, get_sender, parse_message_ids
from junkward.mail.authentication import get_top_authserv_id, parse_authentication_results
from junkward.mail.domains import get_registrable_domain
from junkward.mail.fingerprint import (
    compute_fingerprint,
    hash_received_headers,
    hash_subject,
    hash_text,
)
from junkward.mail.mime import Message
from junkward.mail.provider_verdict import has_own_junk_verdict, has_provider_junk_verdict
from junkward.reasons.digest import DIGEST_DOMAIN


class MessageMetadata(NamedTuple):
    uid: int
    flags: Flags
    size: int
    identity: MessageIdentity
    received_header_hashes: tuple[str, ...]
    is_self_authored: bool  # it appears to be the user's own item, a training forward or a digest
    top_authserv_id: str = ""
    has_junk_verdict: bool = False
    has_own_junk_verdict: bool = False
    is_training_forward: bool = False
    correspondence_hashes: tuple[str, ...] = ()


class MetadataParser:
    def __init__(self, account: Account, role: Role, authserv_id: str | None) -> None:
        self._account, self._role, self._authserv_id = account, role, authserv_id
        self._training_addresses = frozenset(account.get_training_addresses())

    def parse_metadata(self, summary: MessageSummary, message: Message) -> MessageMetadata:
        hops, sender = hash_received_headers(message), get_sender(message)
        message_id = get_message_id(message)
        sender_hash, list_id = hash_if_present(sender), get_list_id(message)
        identity = MessageIdentity(
            fingerprint=compute_fingerprint(message),
            received_header_hash=hops[0] if hops else "",
            server_id=summary.server_id,
            message_id_hash=hash_if_present(message_id),
            subject_hash=hash_subject(message),
            sender_hash=sender_hash,
            list_or_sender_hash=hash_text(list_id) if list_id else sender_hash,
            received_at=summary.received_at,
            size=summary.size,
        )
        recipients = get_recipients(message)
        has_training_address = not self._training_addresses.isdisjoint(recipients)
        # Such as a draft, a note, a contact or an appointment.
        was_never_delivered = not hops and (
            not (sender and recipients) or self._account.is_own_address(sender)
        )
        is_self_authored = (
            has_training_address
            or (not hops and message_id.endswith(f"@{DIGEST_DOMAIN}"))
            or self._role is Role.SENT
            or (self._role is Role.USER and was_never_delivered)
            or (self._role is Role.ALL and self._account.is_own_address(sender))
        )
        metadata = MessageMetadata(
            summary.uid,
            summary.flags,
            summary.size,
            identity,
            tuple(hops),
            is_self_authored,
            get_top_authserv_id(message),
            has_provider_junk_verdict(message),
            has_own_junk_verdict(message),
        )
        if self._role is not Role.SENT:
            return metadata
        # Gmail also puts a delivery in Sent if it merely claims to be from the user.
        results = parse_authentication_results(message, self._authserv_id)
        if results.check_alignment(get_registrable_domain(sender)).has_failed:
            return metadata
        if has_training_address or message.get_header("auto-submitted").lower().startswith("auto"):
            return metadata._replace(is_training_forward=has_training_address)
        others = [address for address in recipients if not self._account.is_own_address(address)]
        hashes = tuple(map(hash_text, filter(None, [*others, message_id])))
        return metadata._replace(correspondence_hashes=hashes)


def get_message_id(message: Message) -> str:
    return "".join(parse_message_ids(message.get_header("message-id"))[:1])


def hash_if_present(text: str) -> str:
    return text and hash_text(text)
