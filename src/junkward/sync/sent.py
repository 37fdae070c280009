"""Read recent sent mail, to recognize it when a list returns it and to find opt-outs."""

import re
from itertools import islice

from junkward.classifier.features.hashing import select_text_tokens
from junkward.mail.addresses import parse_message_ids
from junkward.mail.body import extract_body
from junkward.mail.fingerprint import hash_text
from junkward.mail.mime import Message
from junkward.storage.account_store import AccountStore
from junkward.sync.loader import MessageLoader
from junkward.util.durations import DAY

SENT_RETENTION_SECONDS = 14 * DAY
MAX_MESSAGES_PER_CYCLE = 200
_MAX_OPT_OUT_LINES = 2  # a greeting, and the request
_OPT_OUT = re.compile(
    r"\s*(?:(?:hi|hello|please|kindly|bitte)\W+){0,2}"
    r"(?:unsubscribe|opt.?out|remove me|take me off"
    r"|stop(?: e?mailing| sending|\W*$)"
    r"|abmelden|abbestellen|austragen|d[eé]sinscri|d[eé]sabonn|descadastr|darme de baja)",
    re.IGNORECASE,
)


def record_sent_messages(store: AccountStore, loader: MessageLoader, now: float) -> None:
    pending = store.messages.find_unrecorded_sent(
        now - SENT_RETENTION_SECONDS, MAX_MESSAGES_PER_CYCLE
    )
    for batch in loader.fetch_messages(pending):
        contents = list(map(Message, batch.raws))
        parent_hashes = list(map(_hash_parent_id, contents))
        with store.begin_write():
            spam_hashes = store.messages.find_spam_message_ids(filter(None, parent_hashes))
            for index, (message, _, _) in enumerate(batch.items):
                tokens = select_text_tokens(batch.features.token_sets[index])
                store.correspondence.add_sent_text(message, tokens.astype("<u4").tobytes())
                if parent_hashes[index] in spam_hashes or _is_opt_out(contents[index]):
                    store.correspondence.revoke_trust(message.id)


def _hash_parent_id(message: Message) -> str:
    return "".join(map(hash_text, parse_message_ids(message.get_header("in-reply-to"))[:1]))


def _is_opt_out(message: Message) -> bool:
    """Check the subject, and the first lines, which precede any quotation."""
    lines = filter(str.strip, extract_body(message).text[:1000].splitlines())
    texts = (message.get_header("subject"), *islice(lines, _MAX_OPT_OUT_LINES))
    return any(_OPT_OUT.match(text[:200]) for text in texts)
