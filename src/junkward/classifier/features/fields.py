"""The fields of a message. A token is a word in one field; field names salt stored hashes."""

from enum import IntEnum
from typing import NamedTuple
from zlib import crc32

GROUP_SHIFT = 29  # the top three bits of a token's hash are its field's group


class Group(IntEnum):
    """Each group is normalized separately, so that a long body cannot outweigh its headers."""

    TEXT = 0
    LINK = 1
    STRUCTURE = 2
    HEADER = 3
    ROUTE = 4
    TRAIT = 5
    PAIR = 6
    SIGNAL = 7  # the prior's signals, whose tokens `domain/signals.py` assigns


class Field(NamedTuple):
    name: str
    group: Group
    has_bigrams: bool = False  # two words separated by a space are also one token
    is_private: bool = False  # its token text must never be stored

    @property
    def salt(self) -> int:
        return crc32(self.name.encode())


FIELDS: list[Field] = []
FieldText = tuple[int, str]  # an index into FIELDS, and that field's text


def _register_field(
    name: str, group: Group, *, has_bigrams: bool = False, is_private: bool = False
) -> int:
    FIELDS.append(Field(name, group, has_bigrams, is_private))
    return len(FIELDS) - 1


BODY = _register_field("", Group.TEXT)
SUBJECT = _register_field("subject", Group.HEADER)
HOP = _register_field("received", Group.ROUTE, has_bigrams=True)
HEADER_ORDER = _register_field("headers", Group.HEADER, has_bigrams=True)
PATTERN = _register_field("shape", Group.TRAIT)
TRAIT = _register_field("sign", Group.TRAIT)
PART = _register_field("part", Group.STRUCTURE)
ATTACHMENT = _register_field("attachment", Group.STRUCTURE)
LINK_HOST = _register_field("link", Group.LINK)
LINK_PATH = _register_field("path", Group.LINK, is_private=True)
SYLLABLE_PAIR = _register_field("pair", Group.PAIR, is_private=True)

# An allowlist: a denylist would always miss some provider's verdict header, and the model would
# learn that header instead of the content.
HEADER_FIELDS = {
    name: _register_field(name, Group.HEADER)
    for name in (
        "from", "sender", "reply-to", "return-path", "to", "cc", "message-id", "organization",
        "x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance",
        "precedence", "list-id", "mime-version", "content-language", "auto-submitted",
        "x-originating-ip", "in-reply-to",
    )
}  # fmt: skip
NAMED_HEADERS = frozenset(HEADER_FIELDS) | {
    "subject", "date", "received", "references", "content-type", "content-transfer-encoding",
    "content-disposition", "content-class", "list-unsubscribe", "list-unsubscribe-post",
    "list-post", "list-help", "mailing-list", "errors-to", "dkim-signature", "feedback-id",
    "domainkey-signature", "thread-index", "thread-topic", "mail-followup-to", "x-sender",
    "x-accept-language", "x-antiabuse", "x-php-originating-script", "x-originalarrivaltime",
    "disposition-notification-to", "resent-from", "autocrypt",
}  # fmt: skip
