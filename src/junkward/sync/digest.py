"""Upload the digest to the Inbox. It is the only message that junkward uploads."""

from contextlib import suppress

from junkward.config.settings import Account
from junkward.domain.choices import DigestFrequency
from junkward.domain.mailboxes import INBOX
from junkward.domain.messages import MessageIdentity, MessageKind, MessageState
from junkward.imap.client import ImapClient
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message
from junkward.reasons.digest import DIGEST_DOMAIN, Digest, find_digest_entries, format_digest
from junkward.storage.account_store import AccountStore
from junkward.storage.errors import StoreError
from junkward.util.durations import DAY, WEEK

PERIOD_SECONDS = {DigestFrequency.WEEKLY: WEEK, DigestFrequency.DAILY: DAY}


def upload_digest_if_due(
    client: ImapClient,
    store: AccountStore,
    account: Account,
    frequency: DigestFrequency,
    now: float,
) -> None:
    """Call it only after a scan of all mailboxes, which finds a digest uploaded before a crash."""
    if frequency is DigestFrequency.OFF or not account.mode.may_move:
        return
    state, period = store.account.get_state(), PERIOD_SECONDS[frequency]
    pending_digests = store.messages.find_by_ids([state.pending_digest_id])
    if any(message.state is not MessageState.NEW for message in pending_digests):
        store.account.start_digest_period(now)
        return
    start = state.digest_period_start
    if not start:
        if not (start := store.history.get_first_move_time(store.account_id)):
            return
        store.account.start_digest_period(start)
    if start > now + DAY:  # the clock was wrong when the period started
        store.account.start_digest_period(now - period)
    if now - start < period:
        return
    if entries := find_digest_entries(store.database, start, account.name):
        raw = _build_message(format_digest(store.database, entries, start), account, now)
        with store.begin_write():
            store.account.set_pending_digest(_register_digest(store, raw, now))
        client.upload_digest(INBOX, raw)
    store.account.start_digest_period(now)


def upload_digest(
    client: ImapClient, store: AccountStore | None, account: Account, digest: Digest, now: float
) -> None:
    """It also works without the store, whose failure `digest` may report."""
    raw = _build_message(digest, account, now)
    if store:
        with suppress(StoreError):
            _register_digest(store, raw, now)
    client.upload_digest(INBOX, raw)


def _register_digest(store: AccountStore, raw: bytes, now: float) -> int:
    identity = MessageIdentity(compute_fingerprint(Message(raw)), received_at=now)
    return store.messages.add_message(identity, MessageKind.DIGEST)


def _build_message(digest: Digest, account: Account, now: float) -> bytes:
    from email.message import EmailMessage
    from email.policy import SMTP
    from email.utils import formatdate, make_msgid

    message = EmailMessage(SMTP)
    message["From"] = f"junkward <digest@{DIGEST_DOMAIN}>"
    message["To"] = next(filter(str.isascii, account.own_addresses), "you:;")
    message["Subject"] = digest.subject
    message["Date"] = formatdate(now, localtime=True)
    message["Message-ID"] = make_msgid(domain=DIGEST_DOMAIN)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(digest.text)
    return message.as_bytes()
